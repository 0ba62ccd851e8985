"""An installed Sealboard needs nothing from the checkout."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import urllib3

from tests.support.paths import ROOT
from tests.support.servers.processes import Server, free_port
from tests.support.waiting import eventually

UV = Path(sys.executable).with_name("uv")


def test_a_wheel_serves_pages_and_static_files_from_any_folder(tmp_path):
    subprocess.run([UV, "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True, timeout=150)
    [wheel] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run(
        [UV, "pip", "install", "-q", "--python", sys.executable, "--no-deps", "--target", site, wheel], check=True
    )
    url = f"http://127.0.0.1:{free_port()}"
    # -S leaves out the editable install, so the dependencies come from here and Sealboard from the wheel alone.
    command = [
        sys.executable,
        "-S",
        site / "bin/sealboard",
        "serve",
        "--example",
        "--data-dir",
        "data",
        "--bind",
        url[7:],
    ]
    env = {"PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}"}
    log = tmp_path / "log"
    with Server(command, log, ready=lambda: "Ctrl-C" in log.read_text(), env=env, cwd=tmp_path):
        signed_in = urllib3.request("GET", re.search(r"http\S+", log.read_text())[0], redirect=False, timeout=30)
        session = {"Cookie": "; ".join(each.partition(";")[0] for each in signed_in.headers.getlist("Set-Cookie"))}

        def overview():
            page = urllib3.request("GET", url, headers=session, timeout=30).data.decode()
            return "example-prod" in page and page

        assets = set(re.findall(r'"(/static/[^"#]+)', eventually(overview)))
        assert {Path(asset).suffix for asset in assets} >= {".css", ".js"}
        assert {urllib3.request("GET", url + asset, timeout=30).status for asset in assets} == {200}

"""`sealboard serve`, restarted after kubectl's context was switched."""

import json
import os
import re
import shlex
import subprocess

import urllib3
import yaml

from tests.support.sealboard.served import SEALBOARD, Served
from tests.support.waiting import eventually


def switch_context(path, name, cluster):
    kubeconfig = yaml.safe_load(cluster.kubeconfig.read_text())
    kubeconfig["contexts"][0]["name"] = kubeconfig["current-context"] = name
    path.write_text(json.dumps(kubeconfig))


def overview(served):
    cookies = urllib3.request("GET", served.link, redirect=False).headers.getlist("Set-Cookie")
    browser = {"Cookie": "; ".join(each.partition(";")[0] for each in cookies)}
    return served.request("GET", "/", token="", headers=browser).data.decode()


def test_the_earlier_cluster_is_reported_everywhere_until_it_is_retired(cluster, second_cluster, namespace, tmp_path):
    cluster.sync(cluster.seal(namespace))
    kubeconfig = tmp_path / "kubeconfig"
    settings = {"kubeconfig": str(kubeconfig), "data_dir": str(tmp_path / "my data"), "probe": False}

    def run(*args):
        return subprocess.run([*SEALBOARD, *args], env=os.environ, capture_output=True, text=True, timeout=120)

    switch_context(kubeconfig, "prod", cluster)
    with Served(**settings) as first:
        first.item_in_state("synced", namespace, cluster="prod")

    switch_context(kubeconfig, "staging", second_cluster)
    with Served(**settings) as served:
        served._token = first.token

        def staleness():
            metrics = served.request("GET", "/metrics").data.decode()
            return dict(re.findall(r'^sealboard_cluster_stale\{cluster="(.*)"\} (.)', metrics, re.MULTILINE))

        eventually(lambda: staleness() == {"prod": "1", "staging": "0"})
        assert "It no longer reads prod" in served.log.read_text()
        assert "no longer reads" in overview(served)
        served.item_in_state("synced", namespace, cluster="prod", stale=True)
        assert served.get("summary")["counts"]["attention"] > 0
        assert re.search(r"prod +live +no longer read\nstaging +live +read", served.run("cluster", "list"))

        _, *printed = shlex.split(re.search(r"To retire it: (.*)", served.log.read_text())[1])
        for name, reason in (("staging", "still reads staging"), ("prud", "there is no cluster 'prud'")):
            refused = run(*(name if word == "prod" else word for word in printed))
            assert (refused.returncode, reason in refused.stderr) == (2, True)
        assert run(*printed).stdout.startswith("Retired prod.")
        assert staleness() == {"staging": "0"}
        assert served.get("audit")["items"][0]["event"] == "cluster.retire"

"""`sealboard serve` as a process."""

import os
import signal
import socket
import sqlite3
import stat
import subprocess
from contextlib import closing

from tests.support.kubernetes.relay import HANG, Relay
from tests.support.sealboard.served import SEALBOARD, Served
from tests.support.waiting import eventually


def refusal(tmp_path, *args):
    env = os.environ | {"KUBECONFIG": str(tmp_path / "absent"), "KUBERNETES_SERVICE_HOST": ""}
    command = [*SEALBOARD, "serve", "--data-dir", tmp_path, "--bind", "127.0.0.1:0", *args]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    return line


def test_start_up_stops_with_the_reason(tmp_path):
    assert "found no kubeconfig" in refusal(tmp_path)
    assert "cannot be selected by 'data'" in refusal(tmp_path, "--example", "--secrets-field-selector", "data=x")
    assert "absent.json" in refusal(tmp_path, "--dump", tmp_path / "absent.json")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal(tmp_path, "--example", "--bind", f"127.0.0.1:{taken.getsockname()[1]}")


def test_without_a_kubeconfig_it_says_so_and_serves_the_example_fleet_privately(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    with Served(args=["--example-if-unconfigured"]) as served:
        assert "Found no kubeconfig" in served.log.read_text()
        eventually(lambda: served.get("sealedsecrets?state=failed")["count"])
        assert {cluster["kind"] for cluster in served.get("clusters")["items"]} == {"example"}
        assert served.request("GET", "/api/v1/summary", token="").status == 401
        for name in ("secret-key", "sealboard.sqlite3", "sealboard.sqlite3-wal"):
            assert stat.S_IMODE((served.data_dir / name).stat().st_mode) == 0o600
        assert "another `sealboard serve`" in refusal(served.data_dir, "--example")


def test_ctrl_c_stops_it_cleanly_even_while_a_cluster_hangs(cluster, namespace):
    cluster.sync(cluster.seal(namespace))
    with Relay(cluster) as relay:
        relay.fault = lambda request: HANG
        tables = {"dev": {"kubeconfig": cluster.kubeconfig}, "hanging": {"kubeconfig": relay.kubeconfig}}
        with Served(clusters=tables) as served:
            served.item_in_state("synced", namespace)
            # make passes a signal on, so a second one can arrive while the first is being handled.
            for signum in (signal.SIGINT, signal.SIGTERM) * 20:
                os.kill(served.pid, signum)
            assert served.wait() == 0
    assert "Traceback" not in served.log.read_text()
    with closing(sqlite3.connect(served.data_dir / "sealboard.sqlite3")) as database:
        assert database.execute("select count(*) from dashboard_cluster where fresh_until is not null").fetchone() == (
            0,
        )


def test_after_kill_9_nothing_is_green_until_it_has_been_read_again(cluster, namespace):
    cluster.sync(cluster.seal(namespace))
    with (
        Relay(cluster) as relay,
        Served(clusters={"dev": {"kubeconfig": relay.kubeconfig}}, namespaces=[namespace]) as served,
    ):
        served.item_in_state("synced", namespace)
        served.stop()
        cluster.sync(cluster.seal("elsewhere") | {"metadata": {"namespace": namespace, "name": "db"}})
        relay.fault = lambda request: HANG if request.plural == "secrets" else None
        relay.requests.clear()
        served.start()
        eventually(lambda: relay.full_lists("secrets"))
        assert served.get("sealedsecrets")["items"][0]["stale"]
        served.stop()  # in the middle of a poll
        relay.fault = lambda request: None
        served.start()
        served.item_in_state("failed", namespace)

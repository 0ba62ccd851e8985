"""`sealboard serve` as a process."""

import os
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from dashboard.runtime.embedded import WORKER_THREADS
from tests.support.kubernetes.relay import HANG, Relay
from tests.support.sealboard.served import SEALBOARD, Served
from tests.support.servers.receivers import WEBHOOK_SECRET, Receiver
from tests.support.waiting import eventually


def refusal(tmp_path, *args):
    env = os.environ | {"KUBECONFIG": str(tmp_path / "absent"), "KUBERNETES_SERVICE_HOST": ""}
    command = [*SEALBOARD, "serve", "--data-dir", tmp_path, "--bind", "127.0.0.1:0", *args]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    return line


def fresh_clusters(data_dir):
    with closing(sqlite3.connect(data_dir / "sealboard.sqlite3")) as database:
        return database.execute("SELECT slug FROM dashboard_cluster WHERE fresh_until IS NOT NULL").fetchall()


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
    assert fresh_clusters(served.data_dir) == []


@pytest.mark.parametrize(
    ("name", "module", "owner"), [("worker", "celery.worker", "WorkController"), ("beat", "celery.beat", "Service")]
)
def test_it_releases_its_clusters_and_exits_when_its_worker_or_beat_dies(tmp_path, name, module, owner):
    script = f"import {module}; {module}.{owner}.start = lambda self: 1 / 0; import dashboard.__main__"
    command = [sys.executable, "-c", script, "serve", "--example", "--data-dir", tmp_path, "--bind", "127.0.0.1:0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, f"Stopping, since {name} ended" in done.stderr) == (1, True), done.stderr
    assert fresh_clusters(tmp_path) == []


def test_it_finishes_the_requests_under_way_before_it_exits():
    path = "/static/ninja/swagger-ui-bundle.js"
    with Served(args=["--example"]) as served, socket.create_connection(served.url[7:].split(":"), 60) as client:
        script = served.request("GET", path, token="").data
        eventually(lambda: len(fresh_clusters(served.data_dir)) == 3)
        # The answers are too large for the sockets' buffers, so they are under way until the client reads them.
        client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 20)
        client.recv(1, socket.MSG_PEEK)
        os.kill(served.pid, signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            served._process.wait(1.5)
        with client.makefile("rb") as answers:
            assert answers.read().count(script) == 20
        assert served.wait() == 0


@pytest.mark.slow
def test_deliveries_that_hang_leave_threads_for_actions(cluster, namespace):
    cluster.sync(cluster.seal(namespace))
    with Receiver() as hook:
        hook.answers = ["hang"] * WORKER_THREADS
        route = {"webhook_url": hook.url, "webhook_secret": WEBHOOK_SECRET, "cluster_findings": False}
        routes = {f"route{number}": route for number in range(WORKER_THREADS)}
        alerts = {"routes": routes, "group_wait": 0.01, "timeout": 60}
        with Served(cluster, namespaces=[namespace], alerts=alerts) as served:
            served.item_in_state("synced", namespace)
            cluster.patch("Secret", namespace, "db", {"data": {"password": None}})
            eventually(lambda: len(hook.requests) >= 16)
            path = f"/api/v1/clusters/dev/sealedsecrets/{namespace}/db/actions"
            action = served.request("POST", path, json={"type": "refresh"}).json()["id"]
            eventually(lambda: served.get(f"actions/{action}")["status"] == "succeeded")
            assert len(hook.requests) == 16
            hook.closing.set()
            eventually(lambda: len(hook.requests) >= WORKER_THREADS)


@pytest.mark.slow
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

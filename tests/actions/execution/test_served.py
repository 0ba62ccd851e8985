"""An action through the API and real Celery workers."""

import sqlite3
import threading
from contextlib import closing

import pytest

from tests.actions.live import assert_no_value_is_stored, generation, held
from tests.support.kubernetes.relay import HANG, Relay
from tests.support.scenarios import play
from tests.support.sealboard.intervals import QUICK
from tests.support.sealboard.polled import cluster_settings
from tests.support.sealboard.served import Served
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


def test_an_adoption_ends_well_though_kill_9_takes_the_worker_and_the_broker_between_two_writes(cluster):
    handle = play("preexisting", cluster)
    halfway = threading.Event()

    def hang_on_the_secret(request):
        if request.method == "PATCH" and "/secrets/" in request.path and "dryRun" not in request.query:
            return None if halfway.is_set() else halfway.set() or HANG
        return None

    with Relay(cluster) as relay:
        relay.fault = hang_on_the_secret
        clusters = {"dev": cluster_settings(cluster, kubeconfig=relay.kubeconfig, namespaces=[handle.namespace])}
        intervals = QUICK | {"lease": 3, "action_lease": 3}
        with Served(args=["--allow-actions", "adopt"], clusters=clusters, intervals=intervals) as served:
            served.item_in_state("failed", handle.namespace)
            path = f"/api/v1/clusters/dev/sealedsecrets/{handle.namespace}/db/actions"
            body = {"type": "adopt", "policy": "keep"}
            digest = served.request("POST", path, json=body).json()["plan"]["digest"]
            accepted = served.request("POST", path, json=body | {"confirm": digest}).json()
            assert halfway.wait(30)
            served.restart()
            eventually(lambda: served.get(f"actions/{accepted['id']}")["finished"], timeout=60, interval=0.2)
            action = served.get(f"actions/{accepted['id']}")
    assert action["status"] == "succeeded", action["result"]
    assert (held(handle), generation(handle)) == (handle.values, 3)
    with closing(sqlite3.connect(next(served.data_dir.glob("*.sqlite3")))) as database:
        assert_no_value_is_stored(database)
    assert "CANARY" not in served.log.read_text()

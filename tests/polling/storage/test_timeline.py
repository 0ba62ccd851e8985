"""What a real poller leaves in the timelines, and what the pages say meanwhile."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from dashboard import queries
from dashboard.models import Cluster
from tests.support.kubernetes.manifests import canaries, encoded
from tests.support.kubernetes.relay import Relay, Reply
from tests.support.sealboard.intervals import QUICK
from tests.support.sealboard.polled import polling, row_in_state
from tests.support.sealboard.principals import browser_client, principal, token_client
from tests.support.waiting import eventually, next_second
from tests.web.reading import Page

pytestmark = pytest.mark.django_db(transaction=True)


def timeline(row):
    """Oldest first, without the controller's events."""
    return [entry.text for entry in reversed(queries.timeline(principal(), row)) if entry.kind != "event"]


def test_each_healthy_apply_leaves_one_plain_entry(cluster, namespace):
    names = ("plain", "stamped", "rekeyed")

    def versions(number):
        yield cluster.seal(namespace, "plain", canaries(number))
        yield cluster.seal(namespace, "stamped", canaries(number), annotations={"SealedSecretGeneration": str(number)})
        yield cluster.seal(namespace, "rekeyed", canaries(number, keys=[f"key-{number}"]))

    with polling(cluster, namespaces=[namespace], intervals=QUICK | {"settle": 0.001}), ThreadPoolExecutor() as pool:
        for generation in (1, 2, 3):
            list(pool.map(cluster.apply, versions(generation)))
            rows = [row_in_state("synced", namespace, name, generation=generation) for name in names]
    expected = ["Created, synced", "Still synced at generation 2", "Still synced at generation 3"]
    assert {row.name: timeline(row) for row in rows} == dict.fromkeys(names, expected)
    assert len(queries.recent_changes(principal())) == 9


def test_edits_and_a_forced_replace_stay_in_the_timeline(cluster, namespace):
    sealed = cluster.seal(namespace)
    cluster.sync(sealed)
    with polling(cluster, namespaces=[namespace]):
        next_second()
        for writer, key in (("alice", "password"), ("bob", "username")):
            patch = json.dumps({"data": encoded({key: "CANARY-edit"})})
            cluster.kubectl("-n", namespace, "patch", "secret/db", f"--field-manager={writer}", "-p", patch)
        eventually(lambda: len(row_in_state("drifted", namespace).verdict.edits) == 2)
        cluster.kubectl("replace", "--force", "--cascade=foreground", "-f", "-", stdin=json.dumps(sealed))
        row = row_in_state("synced", namespace)
    told = [text for text in timeline(row) if text.startswith(("Secret ", "Deleted", "Created"))]
    assert told[:3] == ["Secret edited by alice: password", "Secret edited by bob: username", "Deleted"]
    assert [text.split(",")[0] for text in told[3:]] == ["Created"]


def test_an_outage_shows_at_once_and_is_recorded_once_across_a_restart(cluster, namespace, caplog):
    cluster.sync(cluster.seal(namespace))
    caplog.set_level(logging.INFO, "dashboard.polling.storage.timeline")
    viewer, api = browser_client("viewer"), token_client("viewer")

    def history():
        entries = api.get("/api/v1/clusters/dev").json()["history"]
        return [entry["kind"] for entry in reversed(entries) if entry["kind"] != "change"]

    with Relay(cluster) as relay:
        options = {"clusters": {"dev": {"kubeconfig": relay.kubeconfig}}, "probe": False}
        with polling(intervals=QUICK | {"freshness": 600}, **options):
            page = Page(viewer.get("/clusters/dev"))
            assert "Up to date" in page.text("headline")
            assert history() == []
            relay.fault = lambda request: Reply(500)
            eventually(lambda: Cluster.objects.get().error)
            assert not Cluster.objects.get().is_stale()
            page = Page(viewer.get("/clusters/dev"))
            assert "Cannot be read" in page.text("headline")
            assert not [badge for badge in page.having("badge") if "ok" in badge.get("class")]
            assert "Could not be read" in page.text("timeline")
            assert "Up to date" not in Page(viewer.get("/")).text()
        Cluster.objects.update(error="")
        with polling(wait=False, **options):
            eventually(lambda: Cluster.objects.get().error)
            relay.fault = lambda request: None
            eventually(lambda: "recovery" in history())
    assert history() == ["outage", "recovery"]
    began, ended = (each.getMessage() for each in caplog.records if each.name == "dashboard.polling.storage.timeline")
    assert began.startswith("dev cannot be read")
    assert "HTTP 500" in began
    assert ended.startswith("dev can be read again")
    limited = Page(browser_client("viewer", namespaces=[namespace]).get("/")).text("side")
    assert "Could not be read" in limited
    assert "HTTP 500" not in limited

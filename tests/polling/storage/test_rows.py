from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.models import Cluster, EventRecord, ItemDigest, SealedSecret, StoredFinding, StoredVerdict, Transition
from dashboard.polling.retention import prune
from dashboard.polling.storage.fleet import StoredFleet
from tests.support.sealboard.stored import recorded_objects, store_objects, store_recordings

pytestmark = pytest.mark.django_db


def without(objects, kind):
    return [each for each in objects if each["kind"] != kind or each["metadata"].get("namespace") == "kube-system"]


def history():
    rows = Transition.objects.exclude(sealed_secret=None).order_by("pk")
    return list(rows.values_list("kind", "previous_state", "state", "gained", "lost"))


def test_an_unchanged_cluster_rewrites_no_object_row():
    store_recordings("healthy", "foreign-key", "pod-has-old-value")
    with CaptureQueriesContext(connection) as queries:
        store_recordings("healthy", "foreign-key", "pod-has-old-value")
    writes = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    assert [sql for sql in writes if not sql.startswith('UPDATE "dashboard_cluster"')] == []


def test_each_change_of_state_is_kept_with_the_findings_that_came_and_went():
    healthy = recorded_objects("healthy")
    for objects in (healthy, without(healthy, "Secret"), healthy):
        store_objects(objects)
        assert StoredFinding.objects.filter(code="secret-missing").exists() == (objects is not healthy)
    assert history() == [
        ("listed", "", "synced", [], []),
        ("changed", "synced", "drifted", ["secret-missing"], []),
        ("changed", "drifted", "synced", [], ["secret-missing"]),
    ]


def test_history_and_events_outlive_the_object_until_the_retention_ends():
    store_recordings("healthy", "foreign-key")
    store_recordings("foreign-key")
    gone = SealedSecret.including_deleted.exclude(deleted_at=None).get()
    assert [each.kind for each in gone.transitions.all()] == ["deleted", "listed"]
    assert gone.event_records.get().event.reason == "Unsealed"
    assert not ItemDigest.objects.exists()
    prune(timezone.now() - timedelta(days=1))
    assert SealedSecret.including_deleted.count() == 2
    prune(timezone.now() + timedelta(days=1))
    assert SealedSecret.including_deleted.get().state == "failed"
    assert not Transition.objects.exists()
    assert not EventRecord.objects.exists()


def test_an_object_that_comes_back_continues_its_history():
    for names in (["healthy"], ["foreign-key"], ["healthy"]):
        store_recordings(*names)
    assert [each.kind for each in SealedSecret.objects.get().transitions.all()] == ["created", "deleted", "listed"]


def test_ciphertext_that_unseals_in_another_cluster_is_found_through_the_database():
    store_recordings("healthy-promoted-dev", cluster="dev")
    prod = store_recordings("promoted-prod", cluster="prod")
    assert prod.sealed_secrets.get().verdict.findings[0].code == "sealed-for-other-cluster"


@pytest.mark.parametrize(("name", "time"), [("foreign-key", "11:08:07"), ("value-edited", "11:09:41")])
def test_a_fault_that_is_older_than_the_first_poll_keeps_its_age(name, time):
    with patch("django.utils.timezone.now", return_value=datetime(2030, 1, 1, tzinfo=UTC)):
        row = store_recordings(name).sealed_secrets.get()
    assert f"{row.state_since:%Y %T}" == f"2026 {time}"


def test_verdicts_that_this_version_cannot_read_are_replaced_and_stop_no_poll():
    store_recordings("foreign-key")
    StoredVerdict.objects.update(verdict_json='{"state": "from a later version"}')
    Cluster.objects.update(verdict_json='{"findings": [{"code": "from-a-later-version"}]}')
    row = store_recordings("foreign-key").sealed_secrets.get()
    assert (
        [each.code for each in row.verdict.findings] == [each.code for each in row.findings.all()] == ["decrypt-failed"]
    )
    assert row.transitions.count() == 2


def test_a_poller_diagnoses_again_only_for_news_of_its_own_ciphertexts():
    prod = store_recordings("promoted-prod")
    fleet = StoredFleet(prod)
    digests = [item.digest for item in SealedSecret.objects.get().verdict.sealed.items]

    def after(*recordings):
        store_recordings(*recordings, cluster="staging")
        return fleet.reload(digests)[0], {use.cluster for use in fleet.uses_that_decrypt(digests)}

    assert fleet.uses_that_decrypt(digests) == []
    assert after("healthy") == (False, set())
    assert after("healthy", "healthy-promoted-dev") == (True, {"staging"})
    assert after("healthy-promoted-dev") == (False, {"staging"})
    assert after("healthy") == (True, set())

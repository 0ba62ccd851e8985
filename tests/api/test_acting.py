from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.actions.execution import worker
from dashboard.models import Action, AuditEntry, Refresh, SealedSecret
from tests.actions.helpers import configure
from tests.support.sealboard.principals import token_client
from tests.support.sealboard.stored import store_recordings
from tests.support.sealboard.two_clusters import DRIFTED, FAILED, HEALTHY, api_path, store_two_clusters

pytestmark = pytest.mark.django_db
BULK = "/api/v1/bulk-actions"


@pytest.fixture
def bot(settings):
    store_two_clusters()
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"allow_actions": ("refresh", "resync")})
    return token_client("admin", name="ci")


def post(client, path, key=None, **body):
    return client.post(path, body, "application/json", headers={"Idempotency-Key": key} if key else {})


def test_an_action_that_overwrites_an_edit_is_planned_confirmed_and_followed(bot):
    path = api_path(DRIFTED, "/actions")
    plan = post(bot, path, type="resync", dry_run=True).json()["plan"]
    unconfirmed = post(bot, path, type="resync")
    assert (unconfirmed.status_code, unconfirmed.json()["plan"]) == (409, plan)
    assert not Action.objects.exists()

    accepted = post(bot, path, type="resync", confirm=plan["digest"])
    assert (accepted.status_code, accepted.json()["status"]) == (202, "queued")
    followed = bot.get(accepted["Location"]).json()
    assert (followed["id"], followed["actor"], followed["via"]) == (accepted.json()["id"], "ci", "api")
    assert bot.get(api_path(DRIFTED, "/history")).json()["items"][0]["action_id"] == followed["id"]
    audited = bot.get(f"/api/v1/audit?namespace={DRIFTED}").json()["items"]
    assert [entry["outcome"] for entry in audited] == ["accepted", "unconfirmed", "planned"]


def test_a_repeated_idempotency_key_gives_the_same_action_even_once_it_has_finished(bot):
    first = post(bot, api_path(HEALTHY, "/actions"), "deploy-7", type="refresh").json()
    Action.objects.update(status="succeeded", finished_at=timezone.now(), due_at=None)
    again = post(bot, api_path(HEALTHY, "/actions"), "deploy-7", type="refresh").json()
    assert (again["id"], again["status"]) == (first["id"], "succeeded")
    assert post(bot, api_path(FAILED, "/actions"), "deploy-7", type="refresh").status_code == 422


def test_an_action_that_is_switched_off_says_how_to_do_it_by_hand(bot):
    answer = post(bot, api_path(HEALTHY, "/actions"), type="release")
    assert answer.status_code == 422
    assert "--allow-actions" in answer.json()["detail"]
    assert "kubectl" in answer.json()["plan"]["commands"]


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_refusal_comes_with_its_way_out(dry_run):
    store_recordings("immutable", cluster="staging")
    path = api_path(
        SealedSecret.objects.get(cluster__slug="staging", state="failed").namespace, "/actions", cluster="staging"
    )
    answer = post(token_client("admin", name="root"), path, type="release", dry_run=dry_run)
    assert answer.status_code == 422
    assert answer.json()["plan"]["instead"] == "recreate"


def test_an_attempt_outside_the_grant_or_of_an_unknown_action_is_audited(bot):
    outsider = token_client("admin", ["staging"], name="outsider")
    assert post(outsider, api_path(HEALTHY, "/actions"), type="resync").status_code == 404
    assert post(bot, api_path(HEALTHY, "/actions"), type="explode").status_code == 422
    assert set(AuditEntry.objects.values_list("actor", "event", "outcome")) == {
        ("outsider", "resync", "refused"),
        ("ci", "explode", "refused"),
    }


def test_a_bulk_action_takes_a_filter_and_can_be_cancelled(bot):
    accepted = post(bot, BULK, type="refresh", filter={"state": "failed"})
    assert (accepted.status_code, accepted.json()["total"]) == (202, 3)
    assert post(bot, f"{accepted['Location']}/cancel").json()["cancelled"]
    assert bot.get(f"/api/v1/actions?bulk={accepted.json()['id']}&status=cancelled").json()["count"] == 3


def test_a_bulk_action_takes_exactly_the_named_objects_or_none(bot):
    named = [{"cluster": "staging", "namespace": HEALTHY, "name": "db"}]
    plans = post(bot, BULK, type="resync", items=named, dry_run=True).json()["plan"]["plans"]
    assert [(plan["cluster"], plan["namespace"]) for plan in plans] == [("staging", HEALTHY)]

    missing = post(bot, BULK, type="resync", items=[*named, named[0] | {"name": "typo"}])
    assert (missing.status_code, missing.json()["detail"]) == (404, "items.1: there is no such SealedSecret.")
    assert post(bot, BULK, type="resync", items=[]).status_code == 422
    assert not Action.objects.exists()


def test_a_silence_is_made_listed_and_ended(bot):
    silence = {"cluster": "prod", "namespace": "team-*", "reason": "key rotation"}
    assert "until:" in post(bot, "/api/v1/silences", until="2001-01-01T00:00Z", **silence).json()["detail"]
    made = post(bot, "/api/v1/silences", until=timezone.now() + timedelta(hours=1), **silence).json()
    assert bot.get("/api/v1/silences").json()["items"] == [made]
    assert not bot.delete(f"/api/v1/silences/{made['id']}").json()["active"]
    assert bot.get("/api/v1/silences").json()["count"] == 0


def test_a_key_that_comes_again_with_other_objects_is_refused_not_swallowed(bot):
    first = post(bot, BULK, "job-7", type="refresh", filter={"cluster": "staging"}).json()
    other = post(bot, BULK, "job-7", type="refresh", filter={"cluster": "prod"})
    assert (other.status_code, "different request" in other.json().get("detail", "")) == (422, True)
    store_recordings("healthy-stamped", cluster="staging")
    assert post(bot, BULK, "job-7", type="refresh", filter={"cluster": "staging"}).json()["id"] == first["id"]


@pytest.mark.parametrize("blank", [{"cluster": ""}, {"namespace": " "}, {"q": "/"}, {"state": "synced", "q": ""}])
def test_a_filter_left_blank_by_an_unset_variable_does_not_select_the_fleet(bot, blank):
    assert post(bot, BULK, type="refresh", filter=blank).status_code == 422
    assert not Action.objects.exists()


def test_a_failed_read_names_no_other_namespace_to_a_limited_operator(bot, settings):
    configure(settings, intervals={"action_turn": 1e-6})
    limited = token_client("operator", ["prod"], [HEALTHY])
    accepted = post(limited, api_path(HEALTHY, "/actions"), type="refresh")
    worker.run_action(accepted.json()["id"])
    Refresh.objects.update(done_at=timezone.now(), error=f"the credentials may not list sealedsecrets in {FAILED}")
    worker.run_action(accepted.json()["id"])
    assert limited.get(accepted["Location"]).json()["status"] == "failed"
    for path in (accepted["Location"], "/api/v1/audit", api_path(HEALTHY, "/history")):
        assert FAILED not in limited.get(path).text

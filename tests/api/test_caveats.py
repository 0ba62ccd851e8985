"""Wherever "synced" rests on less than a live look at the Secret, the same answer says so."""

import pytest
from django.utils import timezone

from dashboard.actions.execution import worker
from dashboard.models import Refresh
from tests.actions.helpers import configure
from tests.support.sealboard.principals import browser_client, token_client
from tests.support.sealboard.stored import change_info, store_recordings
from tests.support.sealboard.two_clusters import HEALTHY, api_path

pytestmark = pytest.mark.django_db
LINES = {
    "summary": lambda body: [body["text"], body["clusters"][0]["text"]],
    "clusters/prod": lambda body: [body["text"]],
    "sealedsecrets?state=synced": lambda body: [body["text"]],
    "fleet": lambda body: [body["items"][0]["text"]],
}


def lines(route):
    return LINES[route](token_client("viewer").get(f"/api/v1/{route}").json())


@pytest.mark.parametrize("route", LINES)
def test_a_line_to_post_says_when_secrets_were_not_checked(route):
    store_recordings("healthy")
    assert not any("not checked" in line for line in lines(route))
    change_info("prod", status_only=True)
    assert all("Secrets are not checked" in line for line in lines(route))


@pytest.mark.parametrize("route", LINES)
def test_a_line_to_post_says_when_it_is_of_a_dump(route):
    taken_at = store_recordings("healthy", live=False).seen_at
    assert all(f"a dump of {taken_at:%Y-%m-%d}" in line for line in lines(route))


def test_a_refresh_the_admin_and_the_metrics_say_that_secrets_were_not_checked(settings):
    configure(settings, intervals={"action_turn": 1e-6})
    store_recordings("healthy")
    change_info("prod", status_only=True)
    client = token_client("operator")
    accepted = client.post(api_path(HEALTHY, "/actions"), {"type": "refresh"}, "application/json")
    worker.run_action(accepted.json()["id"])
    Refresh.objects.update(done_at=timezone.now())
    worker.run_action(accepted.json()["id"])
    assert client.get(accepted["Location"]).json()["result"] == "It is synced. Its Secret was not checked."
    assert 'status_only="true"' in client.get("/metrics").text
    assert "synced (Secrets are not checked" in browser_client().get("/admin/dashboard/sealedsecret/").text

from urllib.parse import urlsplit

import pytest
import yaml
from django.urls import reverse

from dashboard.chat.commands import VERBS
from dashboard.config.chat import ChatConfig
from dashboard.models import Action, AuditEntry
from tests.support.paths import ROOT
from tests.support.sealboard.alerting import poll


@pytest.mark.parametrize("vendor", ["slack", "mattermost"])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_route_does_not_exist_until_it_is_configured(client, vendor, method):
    assert client.generic(method, f"/chat/{vendor}").status_code == 404


def test_a_wrong_secret_is_refused(any_chat):
    assert any_chat.post(*any_chat.command("help", secret="not-the-right-one-at-all")).status_code == 401


@pytest.mark.parametrize("older", [{}, {"teams": ["T1"], "token": "1" * 26}])
def test_each_mattermost_team_is_served_with_its_own_token_only(chat_with, settings, older):
    chat = chat_with("mattermost")
    service = {"url": chat.server.url, "grants": [{"users": ["U1"], "role": "viewer"}]}
    service |= older | {"tokens": {"T2": "2" * 26, "T3": "3" * 26}}
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"chat": ChatConfig(mattermost=service)})
    served = {
        (team, token)
        for team in "1234"
        for token in "123"
        if b"this list" in chat.post(*chat.command("help", team=f"T{team}", secret=token * 26)).content
    }
    assert served == {("2", "2"), ("3", "3"), *([("1", "1")] if older else [])}


@pytest.mark.parametrize("body", [b"", b"token=", b"\xff\xfe=%ff", b"token=%C3%A9", b"a=1&" * 5000])
def test_a_malformed_request_is_refused(any_chat, body):
    assert any_chat.post(body, any_chat.command("help")[1]).status_code == 401


def test_other_methods_and_large_bodies_are_refused(any_chat):
    assert any_chat.client.get(f"/chat/{any_chat.vendor}").status_code == 405
    assert any_chat.post(*any_chat.command("x" * 70_000)).status_code == 413


@pytest.mark.parametrize(("age", "status"), [(240, 200), (310, 401), (-310, 401)])
def test_slack_requests_are_good_for_five_minutes(slack, age, status):
    assert slack.post(*slack.command("help", age=age)).status_code == status


@pytest.mark.parametrize(
    "header",
    [{"X-Slack-Request-Timestamp": "soon"}, {"X-Slack-Request-Timestamp": "9" * 400}, {"X-Slack-Signature": "é"}],
)
def test_odd_slack_headers_are_refused(slack, header):
    body, headers = slack.command("help")
    assert slack.post(body, headers | header).status_code == 401


def test_a_slack_request_cannot_be_changed_after_signing(slack):
    body, headers = slack.command("status", user="U9")
    assert slack.post(body.replace(b"U9", b"U1"), headers).status_code == 401


@pytest.mark.parametrize("text", ["help", "status", "failing", "why shop/db", "resync shop/db"])
@pytest.mark.parametrize(("who", "learns"), [({"user": "U9", "user_name": "U1"}, "U9"), ({"team": "T9"}, "T9")])
def test_a_stranger_gets_nothing_but_the_id_to_map(any_chat, text, who, learns):
    poll({"shop/db": "blocker-deleted"})
    reply = any_chat.say(text, **who)
    assert f"['{learns}']" in reply
    assert "prod" not in reply
    assert not Action.objects.exists()
    assert [entry.outcome for entry in AuditEntry.objects.all()] == ["forbidden"] * text.startswith("resync")


def test_the_slack_manifest_fits_the_route_and_the_commands():
    manifest = yaml.safe_load((ROOT / "deploy/slack-app-manifest.yaml").read_text())
    [command] = manifest["features"]["slash_commands"]
    assert urlsplit(command["url"]).path == reverse("chat:slack")
    assert [usage.split()[0] for usage in command["usage_hint"].split("|")] == list(VERBS)
    assert manifest["oauth_config"]["scopes"] == {"bot": ["commands"]}

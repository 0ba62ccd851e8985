from dataclasses import replace
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from dashboard.models import Alert, Delivery, SealedSecret
from dashboard.notify.channels import apprise_urls
from dashboard.notify.messages.sample import sample_digest
from dashboard.notify.messages.text import fitted, full_text
from tests.support.sealboard.alerting import poll
from tests.support.sealboard.stored import make_stale
from tests.support.servers.services import URLS

FAILED, HEALTHY = {"shop/db": "foreign-key"}, {"shop/db": "healthy"}
CAUSES = [
    *("foreign-key", "item-copied", "template-syntax", "preexisting", "immutable"),
    *("type-changed", "quota", "value-edited", "key-removed", "template-input-missing"),
]
EVERY_CAUSE = {f"team-{number}/db": recording for number, recording in enumerate(CAUSES)}
CHATS = ["discord", "pushover", "slack", "mattermost", "telegram", "sms"]
UNRESOLVABLE = ["spike", "betterstack"]
RESOLVABLE = [name for name in URLS if name not in CHATS + UNRESOLVABLE]
HOME = "https://sealboard.example.com/sb/"


def send_to(alerts, *urls, **pacing):
    alerts.configure({"ops": {"apprise": urls, "webhook_url": None}}, **pacing)


def open_for(services):
    names = ("shop/db", "shop/api", "bank/db", "2 SealedSecrets")
    return sorted(next(name for name in reversed(names) if name in text) for text in services.incidents.values())


def test_a_digest_of_many_causes_arrives_everywhere_with_the_worst_cause_and_a_link(alerts, services):
    markdown = [URLS["discord"] + "?format=markdown", URLS["pushover"] + "?format=html"]
    send_to(alerts, *(URLS[name] for name in CHATS), *markdown)
    poll(EVERY_CAUSE)
    alerts.run(31)
    assert (len(services.accepted), services.refused) == (8, [])
    for text in services.accepted:
        assert all(each in text.replace("\\", "").replace("&nbsp;", " ") for each in ("prod: 10 firing", HOME)), text
    assert sum("team-0/db failed" in text for text in services.accepted) >= 5


@pytest.mark.parametrize("name", URLS)
def test_the_longest_names_and_texts_fit_every_service(alerts, services, name):
    digest = sample_digest("ops", "firing")
    finding = replace(digest.groups[0].findings[0], summary="a_b <ü> 😀 " * 200)
    group = replace(digest.groups[0], title="prod: " + "n" * 317 + " failed", findings=[finding] * 2)
    for groups in ([group], [group] * 8):
        long = replace(digest, title=group.title, text=full_text(group.title, groups, 48), groups=groups)
        apprise_urls.send(apprise_urls.service_at(URLS[name], 5), long, "key")
    assert ["prod: nnn" in text for text in services.accepted] == [True, True]


@given(st.integers(20, 7000))
def test_what_fits_is_kept_in_order_of_importance(limit):
    digest = sample_digest("ops", "firing")
    text = fitted(digest, lambda each: len(each) <= limit)
    assert len(text) <= limit
    named = [group.title in text for group in digest.groups]
    kept = [digest.title in text, "http://" in text, *named]
    assert kept == sorted(kept, reverse=True)
    assert all(named) or not any(named) or f"And {6 * named.count(False)} more." in text
    assert all(named) or limit < 800


def test_a_url_that_asks_for_split_messages_gets_the_whole_text(alerts, services):
    send_to(alerts, URLS["pushover"] + "?overflow=split")
    call_command("try_alerts", stdout=StringIO())
    assert "".join(services.accepted).count("example-8-4") == 1


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (403, 3), (500, 3)])
def test_a_message_that_a_service_never_takes_does_not_hold_up_the_next(alerts, services, status, tries):
    send_to(alerts, URLS["discord"], retry=30)
    services.refuses = lambda text: status if "failed" in text else None
    poll(FAILED)
    alerts.run(31)
    poll(HEALTHY)
    alerts.run(155)
    short, recovery = services.accepted
    assert "Sealboard: 1 firing\r\nThe full message was not accepted." in short
    assert "shop/db recovered" in recovery
    assert len(services.refused) == tries + 1


@pytest.mark.parametrize("status", [429, 503])
def test_an_outage_or_a_rate_limit_loses_nothing(alerts, services, status):
    send_to(alerts, URLS["pagerduty"])
    services.refuses = lambda text: status
    poll(FAILED)
    alerts.run(62)
    poll(HEALTHY)
    alerts.run(155)
    assert Delivery.objects.earliest("created_at").error == f"it answered {status}"
    services.refuses = lambda text: None
    alerts.run(620, step=155)
    assert ["no key" in services.accepted[0], "resolve" in services.accepted[1]] == [True, True]
    assert services.incidents == {}


@pytest.mark.parametrize(
    "url", [*(URLS[name] for name in RESOLVABLE), URLS["pagerduty"] + "?dedup=mine&action=map&overflow=split"]
)
def test_a_recovery_resolves_its_own_incident_of_a_digest(alerts, services, url):
    send_to(alerts, url)
    poll(FAILED | {"bank/db": "value-edited"})
    alerts.run(31)
    assert open_for(services) == ["bank/db", "shop/db"]
    poll(HEALTHY | {"bank/db": "value-edited"})
    alerts.run(31)
    assert open_for(services) == ["bank/db"]
    assert (len(services.accepted), services.refused) == (3, [])


@pytest.mark.parametrize("name", UNRESOLVABLE)
def test_a_recovery_opens_no_incident_where_it_can_resolve_none(alerts, services, name):
    send_to(alerts, URLS[name])
    for objects in (FAILED, HEALTHY):
        poll(objects)
        alerts.run(31)
    assert (open_for(services), len(services.accepted)) == (["shop/db"], 1)


def test_an_incident_is_open_until_the_last_of_its_objects_is_recovered_or_deleted(alerts, services):
    alerts.configure({"ops": {"apprise": [URLS["pagerduty"]]}})
    poll(FAILED | {"shop/api": "foreign-key"})
    assert alerts.announced() == [[("firing", "shop/api", "shop/db")]]
    poll(HEALTHY | {"shop/api": "foreign-key", "bank/db": "quota"})
    alerts.run(62)
    assert open_for(services) == ["2 SealedSecrets", "bank/db"]
    poll(HEALTHY | {"bank/db": "healthy"})
    alerts.run(1200, step=300)
    assert services.incidents == {}
    assert not Alert.objects.exists()


def test_a_second_cause_opens_a_second_incident_and_both_last_while_pods_have_the_old_value(alerts, services):
    send_to(alerts, URLS["pagerduty"])
    for recording, count in [("value-edited", 1), ("foreign-key", 2), ("pod-has-old-value", 2)]:
        poll({"shop/db": recording})
        alerts.run(62)
        assert len(services.incidents) == count, recording
    poll({"shop/api": "healthy"})
    alerts.run(31)
    assert services.incidents == {}


def test_an_incident_stays_open_while_its_object_cannot_be_judged(alerts, services):
    send_to(alerts, URLS["pagerduty"])
    poll(FAILED)
    alerts.run(31)
    poll(HEALTHY)
    SealedSecret.objects.update(state="unknown", urgency=1)
    alerts.run(3600, step=600)
    assert open_for(services) == ["shop/db"]
    SealedSecret.objects.update(state="synced", urgency=0)
    alerts.run()
    assert services.incidents == {}


def test_flapping_keeps_one_incident_open_until_it_is_steady(alerts, services):
    send_to(alerts, URLS["pagerduty"])
    for objects in [FAILED, HEALTHY] * 4:
        poll(objects)
        alerts.run(62)
    assert open_for(services) == ["shop/db"]
    alerts.run(1200, step=300)
    assert (services.incidents, len(services.accepted)) == ({}, 4)


def test_a_clusters_outage_is_an_incident_too(alerts, services):
    send_to(alerts, URLS["opsgenie"])
    make_stale(poll(HEALTHY))
    alerts.run(31)
    assert len(services.incidents) == 1
    poll(HEALTHY)
    alerts.run(31)
    assert services.incidents == {}


def test_many_causes_open_at_most_eight_incidents_and_all_are_resolved(alerts, services):
    send_to(alerts, URLS["pagerduty"])
    poll(EVERY_CAUSE)
    alerts.run(310)
    assert (len(services.incidents), services.refused) == (8, [])
    poll(dict.fromkeys(EVERY_CAUSE, "healthy"))
    alerts.run(310)
    assert services.incidents == {}


def test_try_alerts_opens_and_resolves_an_incident_and_meets_a_limit_that_real_alerts_would(alerts, services):
    send_to(alerts, URLS["pagerduty"], URLS["discord"])
    services.refuses = lambda text: 413 if len(text) > 1500 else None
    out = StringIO()
    with pytest.raises(CommandError, match="Not every"):
        call_command("try_alerts", stdout=out)
    assert out.getvalue().splitlines() == [
        "ops, apprise 1: sent, and its incident resolved",
        "ops, apprise 2: failed, because it answered 413",
    ]
    assert (len(services.accepted), services.incidents) == (2, {})

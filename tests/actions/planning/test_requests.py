import threading

import pytest
from django.db import IntegrityError
from kombu.exceptions import OperationalError

from dashboard.actions import request_action, visible_actions
from dashboard.actions.execution import worker
from dashboard.actions.planning import requests
from dashboard.actions.planning.requests import Accepted, Forbidden, NeedsConfirm, Planned, Refused, SwitchedOff
from dashboard.celery import app
from dashboard.models import Action, AuditEntry
from tests.actions.helpers import ask, configure, on_sealed, person, plan, stored
from tests.support.sealboard.principals import principal


def audited():
    return list(AuditEntry.objects.order_by("pk").values_list("event", "outcome"))


def test_an_action_is_a_row_before_it_is_a_message(messages, django_capture_on_commit_callbacks):
    row = stored("healthy")
    with django_capture_on_commit_callbacks(execute=True):
        outcome = request_action(principal("operator", via="api"), row, "resync")
        assert not messages
    assert isinstance(outcome, Accepted)
    assert outcome.text == f"Resync of {row} in prod is queued."
    assert messages == [("run_action", str(outcome.action.id), "actions")]
    entry = AuditEntry.objects.get()
    assert (entry.actor, entry.via, entry.outcome, entry.action_id) == ("alice", "api", "accepted", outcome.action.id)


def test_with_the_broker_down_a_request_is_accepted_and_a_later_sweep_sends_it(
    messages, monkeypatch, django_capture_on_commit_callbacks
):
    def refuse(*_, **__):
        raise OperationalError

    row = stored("healthy")
    with monkeypatch.context() as outage:
        outage.setattr(app, "send_task", refuse)
        with django_capture_on_commit_callbacks(execute=True):
            action = ask(row, "resync")
        worker.sweep()
    worker.sweep()
    assert messages == [("run_action", str(action.pk), "actions")]


def test_a_request_is_answered_while_the_broker_hangs(monkeypatch, django_capture_on_commit_callbacks):
    answered, given_up = threading.Event(), threading.Event()

    def hang(*_, **__):
        answered.wait(20)
        given_up.set()

    monkeypatch.setattr(app, "send_task", hang)
    with django_capture_on_commit_callbacks(execute=True):
        ask(stored("healthy"), "resync")
    assert not given_up.is_set()
    answered.set()


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("viewer", ()),
        ("operator", ("refresh", "resync")),
        ("admin", ("refresh", "resync", "adopt", "release", "recreate")),
    ],
)
def test_each_role_may_ask_for_its_own_actions(role, allowed):
    row = stored("healthy")
    for type in ("refresh", "resync", "adopt", "release", "recreate"):
        outcome = request_action(principal(role), row, type, dry_run=True)
        assert isinstance(outcome, Forbidden) is (type not in allowed)


def test_a_grant_for_another_place_does_not_count_and_the_attempt_is_audited():
    row = stored("healthy")
    for who in (principal(clusters=["dev"]), principal(namespaces=["other"])):
        assert isinstance(request_action(who, row, "resync"), Forbidden)
    assert audited() == [("resync", "forbidden")] * 2
    assert not Action.objects.exists()


def test_refreshing_a_cluster_takes_a_grant_on_all_of_it():
    row = stored("healthy")
    limited = principal("operator", namespaces=[row.namespace])
    assert isinstance(request_action(limited, row.cluster, "refresh"), Forbidden)
    assert isinstance(request_action(principal("operator"), row.cluster, "refresh"), Accepted)
    assert isinstance(request_action(principal(), row.cluster, "resync"), Refused)
    assert not visible_actions(limited).exists()


def test_a_risky_plan_starts_only_with_its_own_digest():
    row = stored("value-edited")
    first = request_action(principal(), row, "resync")
    assert isinstance(first, NeedsConfirm)
    assert isinstance(request_action(principal(), row, "resync", confirm="0" * 32), NeedsConfirm)
    assert not Action.objects.exists()
    assert isinstance(request_action(principal(), row, "resync", confirm=first.plan.digest), Accepted)
    assert [outcome for _, outcome in audited()] == ["unconfirmed", "unconfirmed", "accepted"]


def test_the_controller_s_namespace_is_named_only_to_those_who_may_see_it():
    row = stored("immutable")
    limited = principal(namespaces=[row.namespace])
    assert "--controller-namespace kube-system" in plan(row, "recreate").check_command
    assert "kube-system" not in repr(request_action(limited, row, "recreate", dry_run=True))
    assert "kube-system" not in ask(row, "recreate").plan_json + AuditEntry.objects.first().plan_json


def test_a_dry_run_starts_nothing_even_when_confirmed():
    row = stored("value-edited")
    outcome = request_action(principal(), row, "resync", confirm=plan(row, "resync").digest, dry_run=True)
    assert isinstance(outcome, Planned)
    assert not Action.objects.exists()
    assert audited() == [("resync", "planned")]


def test_an_action_that_is_off_gives_the_commands_instead(settings):
    configure(settings, allow_actions=())
    row = stored("healthy")
    outcome = request_action(principal(), row, "resync")
    assert isinstance(outcome, SwitchedOff)
    assert "patch sealedsecret/db" in outcome.plan.commands
    assert audited() == [("resync", "switched-off")]
    assert isinstance(request_action(principal(), row, "refresh"), Accepted)


@pytest.mark.parametrize(
    ("arguments", "key", "reason"),
    [
        (["explode\0" * 50], "", "no such action"),
        (["adopt"], "", "adopt needs a policy, one of own, keep, merge"),
        (["adopt", "steal"], "", "adopt needs a policy"),
        (["resync", "own"], "", "resync takes no policy"),
        (["resync"], "k" * 256, "at most 255"),
        (["resync"], "a\0b", "printable"),
        (["recreate"], "", "no need to delete it"),
    ],
)
def test_a_bad_request_is_refused_with_the_cause_and_audited(arguments, key, reason):
    outcome = request_action(principal(), stored("healthy"), *arguments, idempotency_key=key)
    assert isinstance(outcome, Refused)
    assert reason in outcome.text
    assert AuditEntry.objects.get().outcome == "refused"


def test_a_double_click_gives_the_same_action_though_the_first_has_changed_the_plan():
    row, who = stored("value-edited"), person()
    digest = plan(row, "resync").digest
    first = ask(row, "resync", who)
    again = request_action(who, stored("value-edited", on_sealed(generation=2)), "resync", confirm=digest)
    assert (again.action.id, again.repeated) == (first.pk, True)


def test_of_two_requests_that_miss_each_other_the_database_lets_one_through(monkeypatch):
    row, who = stored("healthy"), person()
    first = ask(row, "resync", who)
    looks = iter([lambda *_: None, requests._repeat])
    monkeypatch.setattr(requests, "_repeat", lambda *arguments: next(looks)(*arguments))
    assert request_action(who, row, "resync").action.id == first.pk
    assert Action.objects.count() == 1


def test_an_idempotency_key_gives_its_owner_the_same_action_for_good():
    row, who = stored("healthy"), person()
    first = ask(row, "resync", who, idempotency_key="k")
    first.finish(status="succeeded")
    assert ask(row, "resync", who, idempotency_key="k") == first
    assert "different request" in request_action(who, row, "release", idempotency_key="k").text
    assert ask(row, "resync", person(), idempotency_key="k") != first


def test_the_key_of_a_request_that_joined_an_action_under_way_is_kept_too():
    row, who = stored("healthy"), person()
    first = ask(row, "resync", person(), idempotency_key="theirs")
    assert ask(row, "resync", who, idempotency_key="mine") == first
    first.finish(status="succeeded")
    assert ask(row, "resync", who, idempotency_key="mine") == first


def test_the_database_refuses_a_second_running_action_on_one_object():
    row = stored("healthy")
    ask(row, "resync")
    ask(row, "release")
    with pytest.raises(IntegrityError):
        Action.objects.update(status="running")

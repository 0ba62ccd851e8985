from collections import Counter

import pytest
from django.utils import timezone

from dashboard.actions import audit_log, bulk_report, cancel_bulk, plan_bulk, request_bulk, visible_bulks
from dashboard.actions.execution import worker
from dashboard.actions.planning import bulk
from dashboard.actions.planning.requests import Accepted, Forbidden, NeedsConfirm, Planned, Refused, SwitchedOff
from dashboard.models import Action, AuditEntry, BulkAction, Cluster, Refresh, SealedSecret
from tests.actions.helpers import ago, ask, configure, person
from tests.support.sealboard.principals import principal
from tests.support.sealboard.stored import make_stale, store_recordings

HARMLESS = ("healthy", "healthy-stamped", "healthy-templated", "healthy-cluster-wide", "blocker-deleted")


@pytest.fixture
def rows(settings):
    configure(settings, bulk_window=2)
    store_recordings(*HARMLESS)
    return SealedSecret.objects.all()


def started(who, rows, type="refresh", **options):
    outcome = request_bulk(who, rows, type, **options)
    assert isinstance(outcome, Accepted), outcome.text
    return BulkAction.objects.get(pk=outcome.action.id)


def running():
    return sorted(Action.objects.filter(status="running").values_list("cluster__slug", flat=True))


def answer_reads():
    Refresh.objects.update(done_at=timezone.now())


def test_one_plan_sums_up_the_costs_and_names_what_it_skips():
    store_recordings("healthy", "value-edited", "key-added")
    store_recordings("healthy", cluster="dump", live=False)
    found = plan_bulk(principal(), SealedSecret.objects.all(), "resync")
    assert found.text == "Resync of 3 objects, of which 2 can lose or change data. It skips 1 object."
    assert [each.needs_confirm for each in found.plans] == [True, True, False]
    assert {(cost.code, cost.count) for cost in found.costs} == {("values-overwritten", 1), ("keys-dropped", 1)}
    assert "dump" in found.skipped[0].refusal


def test_planning_takes_as_many_queries_for_any_number_of_objects(rows, django_assert_max_num_queries):
    with django_assert_max_num_queries(3):
        assert len(plan_bulk(principal(), rows, "resync").plans) == len(HARMLESS)


def test_a_confirmation_holds_for_that_selection_only(rows):
    store_recordings(*HARMLESS, "value-edited")
    first = request_bulk(principal(), rows, "resync")
    assert isinstance(first, NeedsConfirm)
    store_recordings(*HARMLESS, "value-edited", "key-added")
    second = request_bulk(principal(), rows, "resync", confirm=first.plan.digest)
    assert isinstance(second, NeedsConfirm)
    assert not Action.objects.exists()
    assert request_bulk(principal(), rows, "resync", confirm=second.plan.digest).action.total == 7


def test_only_permitted_objects_run_and_unseen_ones_are_not_even_named(rows):
    mine, readable = (row.namespace for row in rows[:2])
    rules = principal("operator", namespaces=[mine]).rules + principal("viewer", namespaces=[readable]).rules
    who = type(principal())("bob", "api", rules)
    assert [each.namespace for each in plan_bulk(who, rows, "resync").skipped] == [readable]
    assert [action.namespace for action in started(who, rows, "resync").actions.all()] == [mine]
    assert dict(AuditEntry.objects.values_list("namespace", "outcome")) == {mine: "accepted", readable: "forbidden"}


def test_what_does_not_start_is_audited(rows, settings, monkeypatch):
    assert isinstance(request_bulk(principal("viewer"), rows, "resync"), Forbidden)
    assert isinstance(request_bulk(principal(), rows, "resync", dry_run=True), Planned)
    assert "no object is selected" in request_bulk(principal(), rows.none(), "resync").text
    assert "fits none" in request_bulk(principal(), rows, "recreate").text
    configure(settings, allow_actions=())
    assert isinstance(request_bulk(principal(), rows, "resync"), SwitchedOff)
    monkeypatch.setattr(bulk, "MAX_OBJECTS", 4)
    assert "at most 4 objects" in request_bulk(principal(), rows, "refresh").text
    assert (AuditEntry.objects.count(), Action.objects.count()) == (6, 0)
    assert not audit_log(principal(namespaces=[rows[0].namespace])).exists()


def test_a_double_click_or_a_repeated_key_gives_the_same_bulk_action(rows):
    who = person()
    first = started(who, rows, idempotency_key="k")
    assert started(who, rows) == first
    first.finish()
    assert started(who, rows, idempotency_key="k") == first
    assert isinstance(request_bulk(who, rows, "resync", idempotency_key="k"), Refused)


def test_each_cluster_has_its_own_window_and_the_next_starts_only_when_one_has_ended(rows):
    store_recordings(*HARMLESS, cluster="dev")
    who = person()
    job = started(who, rows)
    for _ in range(3):
        worker.run_bulk(job.pk)
    assert running() == ["dev", "dev", "prod", "prod"]
    for _ in range(6):
        answer_reads()
        worker.run_bulk(job.pk)
        assert len(running()) <= 4
    job.refresh_from_db()
    assert job.finished_at
    assert bulk_report(who, job).text == "Refresh of 10 objects: 10 succeeded."


def test_bulk_actions_share_a_cluster_s_window_and_a_single_action_does_not_wait_for_it(rows, messages):
    jobs = [started(person(), rows), started(person(), rows, "resync")]
    for job in jobs:
        worker.run_bulk(job.pk)
    assert running() == ["prod", "prod"]
    single = ask(rows.exclude(actions__status="running").first(), "refresh")
    messages.clear()
    worker.sweep()
    assert sorted(message[0] for message in messages) == ["run_action", "run_bulk", "run_bulk"]
    worker.run_action(single.pk)
    assert len(running()) == 3


def test_cancelling_drops_what_has_not_started_and_lets_the_rest_end(rows):
    who = person()
    job = started(who, rows)
    worker.run_bulk(job.pk)
    report = cancel_bulk(who, job).action
    assert (report.cancelled, report.finished, report.done) == (True, False, 3)
    answer_reads()
    worker.run_bulk(job.pk)
    assert cancel_bulk(who, job).text == "Refresh of 5 objects: 2 succeeded, 3 cancelled."
    assert AuditEntry.objects.filter(event="refresh", outcome="cancelled").count() == 3


def test_someone_with_part_of_it_sees_that_part_and_cannot_cancel(rows):
    job = started(person(), rows)
    partial = principal(namespaces=[rows[0].namespace])
    assert list(visible_bulks(partial)) == [job]
    assert not visible_bulks(principal(clusters=["dev"])).exists()
    assert bulk_report(partial, job).total == 1
    assert isinstance(cancel_bulk(partial, job), Forbidden)
    assert isinstance(cancel_bulk(principal("operator"), job), Accepted)


def test_a_bulk_action_that_no_worker_touched_for_hours_does_not_go_on(rows):
    job = started(person(), rows)
    BulkAction.objects.update(due_at=ago(7200))
    worker.run_bulk(job.pk)
    assert set(job.actions.values_list("status", flat=True)) == {"cancelled"}


def test_a_cluster_that_stays_unreadable_loses_its_waiting_members_and_no_other_does(rows, settings):
    store_recordings(*HARMLESS, cluster="dev")
    job = started(person(), rows, "resync")
    worker.run_bulk(job.pk)
    make_stale(Cluster.objects.get(slug="prod"))
    Refresh.objects.filter(cluster__slug="prod").update(done_at=timezone.now(), error="the credentials have expired")
    worker.run_bulk(job.pk)
    assert running() == ["dev", "dev", "prod", "prod"]

    configure(settings, intervals={"action_timeout": 1e-6})
    worker.run_action(Action.objects.filter(cluster__slug="prod", status="running").first().pk)
    statuses = Counter(Action.objects.values_list("cluster__slug", "status"))
    assert (statuses["prod", "cancelled"], statuses["prod", "failed"], statuses["dev", "queued"]) == (3, 1, 3)
    assert AuditEntry.objects.filter(outcome="cancelled").count() == 3

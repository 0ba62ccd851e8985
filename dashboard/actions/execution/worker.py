"""What Celery runs. No task waits long: it leaves the rest in the row, for whichever worker comes next."""

import logging
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import Count
from django.utils import timezone

from dashboard.actions.clusters import Clusters
from dashboard.actions.execution.claimed_action import Journal, StopError
from dashboard.actions.execution.confirming import confirm
from dashboard.actions.execution.reading import UnreadError, plan_again, start
from dashboard.actions.execution.writing import write_plan
from dashboard.actions.planning.bulk import cancel_queued, drop_waiting
from dashboard.actions.planning.plans import REFRESH
from dashboard.celery import ACTIONS, wake
from dashboard.models import Action, BulkAction, Cluster
from dashboard.models.job import ClaimLostError, Job

log = logging.getLogger(__name__)
MOST_WAKES = 200


def sweep() -> None:
    """Finds what a lost message, a dead worker or the end of a turn has left."""
    for task, jobs in (("run_action", Action.objects.due().filter(bulk=None)), ("run_bulk", BulkAction.objects.due())):
        for pk in jobs.order_by("due_at").values_list("pk", flat=True)[:MOST_WAKES]:
            wake(task, str(pk), queue=ACTIONS)


def run_action(pk: UUID | str) -> None:
    intervals = settings.SEALBOARD.intervals
    action = Action.objects.claim(pk, intervals.action_lease)
    if action is None:
        return
    # Most actions end within their first turn. After that, check once per sweep without blocking.
    until = time.monotonic() + (intervals.action_turn if action.attempts == 1 else 0)
    journal = Journal(action)
    with suppress(ClaimLostError), Clusters() as clusters:
        while not _advance(journal, clusters):
            if time.monotonic() >= until:
                action.hold(0)
                return
            _keep(action)
            time.sleep(intervals.action_poll)


def run_bulk(pk: UUID | str) -> None:
    """Takes one thread for one turn, and then goes to the back of the queue."""
    intervals = settings.SEALBOARD.intervals
    long_ago = timezone.now() - timedelta(seconds=intervals.action_expiry)
    if abandoned := BulkAction.objects.filter(pk=pk, due_at__lt=long_ago).first():
        drop_waiting(abandoned, "No worker ran for so long that going on would come as a surprise.")
    bulk = BulkAction.objects.claim(pk, intervals.action_lease)
    if bulk is None:
        return
    until = time.monotonic() + intervals.action_turn
    held: dict[UUID, Journal] = {}
    with suppress(ClaimLostError), Clusters() as clusters:
        while True:
            _bulk_round(bulk, held, clusters)
            if not held and not bulk.actions.filter(finished_at=None).exists():
                bulk.finish()
                return
            if time.monotonic() >= until:
                break
            time.sleep(intervals.action_poll)
        for journal in held.values():
            with suppress(ClaimLostError):
                journal.action.hold(0)
        bulk.hold(0)
        wake("run_bulk", str(pk), queue=ACTIONS)


def _bulk_round(bulk: BulkAction, held: dict[UUID, Journal], clusters: Clusters) -> None:
    for pk in _next_members(bulk, held):
        if action := Action.objects.claim(pk, settings.SEALBOARD.intervals.action_lease):
            held[pk] = Journal(action)
    for pk, journal in list(held.items()):
        _keep(bulk)
        try:
            _keep(journal.action)
            if not _advance(journal, clusters):
                continue
        except ClaimLostError:  # it was cancelled
            pass
        del held[pk]


def _next_members(bulk: BulkAction, held: dict[UUID, Journal]) -> list[UUID]:
    """A member starts only when an earlier one has its answer, so each cluster's controller sets the pace."""
    due = Action.objects.due().filter(bulk=bulk).order_by("created_at")
    members = list(due.filter(status=Action.Status.RUNNING).values_list("pk", flat=True))
    running = Action.objects.filter(status=Action.Status.RUNNING).exclude(bulk=None)
    busy = Counter(dict(running.order_by().values_list("cluster").annotate(Count("pk"))))
    busy.update(each.action.cluster_id for each in held.values() if each.action.status == Action.Status.QUEUED)
    waiting = due.filter(status=Action.Status.QUEUED)
    for cluster in waiting.order_by().values_list("cluster", flat=True).distinct():
        if (room := settings.SEALBOARD.bulk_window - busy[cluster]) > 0:
            members += waiting.filter(cluster=cluster).values_list("pk", flat=True)[:room]
    return members


def _advance(journal: Journal, clusters: Clusters) -> bool:
    """Does all that can be done without waiting, and says whether the action has ended."""
    action = journal.action
    try:
        if action.status == Action.Status.QUEUED:
            start(journal)
        if action.status == Action.Status.RUNNING and journal.progress.phase == "reading":
            plan_again(journal)
        if journal.progress.phase == "writing":
            write_plan(journal, clusters)
        if journal.progress.phase == "confirming":
            confirm(journal)
    except StopError as error:
        journal.stop(error)
        if isinstance(error, UnreadError):
            _give_up_on_its_cluster(action)
    except (ClaimLostError, DatabaseError):
        raise  # the row still says how far it got, and a later claim goes on from there
    except Exception:
        log.exception("Action %s met an unexpected error", action.pk)
        journal.stop(StopError("Sealboard met an unexpected error, which is in the worker's log", refused=False))
    return action.finished_at is not None


def _give_up_on_its_cluster(action: Action) -> None:
    """Or the rest of a bulk action would time out one by one for days, and write whenever the cluster came back."""
    if action.bulk_id and action.type != REFRESH and Cluster.objects.get(pk=action.cluster_id).is_stale():
        members = Action.objects.filter(bulk=action.bulk_id, cluster=action.cluster_id)
        cancel_queued(members, "Its cluster could not be read for so long that going on would come as a surprise.")


def _keep(job: Job) -> None:
    lease = settings.SEALBOARD.intervals.action_lease
    if job.due_at and job.due_at < timezone.now() + timedelta(seconds=lease / 2):
        job.hold(lease)

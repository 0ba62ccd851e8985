"""From queued to a plan that a fresh read has borne out."""

from contextlib import suppress
from datetime import timedelta
from typing import cast

from django.db import IntegrityError, transaction
from django.utils import timezone

from dashboard.access.principal import Principal, Via
from dashboard.actions.execution.claimed_action import Journal, StopError
from dashboard.actions.planning.plans import REFRESH, make_plan, role_for, stale_refusal, switched_off
from dashboard.actions.status import Plan
from dashboard.models import Action, SealedSecret

TOO_LATE = "it waited so long for a worker that it would now come as a surprise; ask again"
UNREADABLE = "the cluster could not be read; its page says why"
BEHIND_ANOTHER = "It waits for another action on this object."


class UnreadError(StopError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason, refused=False)


def start(journal: Journal) -> None:
    """Leaves it queued while another action runs on the object."""
    action, expiry = journal.action, journal.config.intervals.action_expiry
    if action.bulk_id is None and timezone.now() > action.created_at + timedelta(seconds=expiry):
        raise StopError(TOO_LATE)
    check_still_allowed(action)
    # Asking first spares the database's log. The constraint is what holds.
    if not _others_running(action):
        with suppress(IntegrityError), transaction.atomic():
            action.hold(journal.config.intervals.action_lease, status=Action.Status.RUNNING, started_at=timezone.now())
            journal.begin("reading", "It waits for a fresh read.")
    elif action.result != BEHIND_ANOTHER:
        journal.note(BEHIND_ANOTHER)


def _others_running(action: Action) -> bool:
    same_object = Action.objects.filter(cluster=action.cluster_id, namespace=action.namespace, name=action.name)
    return same_object.filter(status=Action.Status.RUNNING).exists()


def check_still_allowed(action: Action) -> None:
    if reason := switched_off(action.type):
        raise StopError(f"for the worker, {reason}")
    requester = Principal.from_key(action.actor_ref, cast(Via, action.via))
    if requester is None or not requester.can(role_for(action.type), action.cluster.slug, action.namespace):
        raise StopError("its requester is no longer permitted to do this")


def plan_again(journal: Journal) -> None:
    action, timeout = journal.action, journal.config.intervals.action_timeout
    if journal.is_older_than(max(timeout, journal.config.intervals.action_expiry)):
        raise StopError(TOO_LATE)
    if not _was_read(journal):
        return
    row = action.current_row()
    if action.type == REFRESH:
        journal.succeed(_as_read(row))
        return
    if row is None:
        raise StopError("the SealedSecret has been deleted")
    fresh = make_plan(row, action.type, action.policy)
    # After a restart, the poller answers a direct read a moment before it has proved that the rest is fresh.
    if fresh.refusal == stale_refusal(row.cluster):
        _try_again_later(journal)
        return
    if reason := fresh.refusal or _departure(journal.plan, fresh, action.confirmed):
        raise StopError(reason)
    verdict = row.verdict
    journal.begin(
        "writing",
        "It is writing.",
        plan=fresh,
        not_before=None,
        writes=fresh.writes,
        generation=verdict.sealed.generation,
        secret=verdict.secret,
        secret_unseen=verdict.secret_presence == "unseen",
    )


def _was_read(journal: Journal) -> bool:
    """Waits out a short outage, or a restart of the API server would use up a bulk action, member by member."""
    action, timeout = journal.action, journal.config.intervals.action_timeout
    refresh = None if journal.is_resting() else journal.fresh_read()
    if refresh and not refresh.error:
        return True
    if refresh and action.type == REFRESH:
        # The poller's error can name any namespace, and whoever sees one object sees its actions.
        raise UnreadError(UNREADABLE if action.namespace else f"the cluster could not be read: {refresh.error}")
    if refresh:
        _try_again_later(journal)
    elif journal.has_waited(timeout):
        silence = f"the cluster's poller gave no fresh read within {timeout:g} s"
        raise UnreadError(UNREADABLE if journal.progress.not_before else silence)
    return False


def _try_again_later(journal: Journal) -> None:
    if journal.has_waited(journal.config.intervals.action_timeout):
        raise UnreadError(UNREADABLE)
    journal.note("It will try again, since the cluster could not be read.", not_before=journal.after_grace())


def _departure(requested: Plan, fresh: Plan, confirmed: bool) -> str:
    if fresh.cluster_identity != requested.cluster_identity:
        return "the cluster is no longer the one that it was planned for"
    if fresh.uid != requested.uid:
        return "the SealedSecret was replaced by another of its name after it was planned"
    # Nobody has agreed to the details of a harmless plan, so they may move for as long as it stays harmless.
    if fresh.digest != requested.digest and (confirmed or fresh.needs_confirm):
        return "the SealedSecret or its Secret changed after it was planned; ask again to see the new plan"
    return ""


def _as_read(row: SealedSecret | None) -> str:
    if row is None:
        return "Everything was read again."
    if row.deleted_at:
        return "It no longer exists."
    return f"It is {row.state}." + (" Its Secret was not checked." if row.cluster.info.status_only else "")

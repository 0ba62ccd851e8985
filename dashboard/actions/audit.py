"""Actions and the audit log, as far as a principal may see them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.http import Http404

from dashboard.access.principal import Principal
from dashboard.actions.planning.plans import title_of
from dashboard.actions.progress import decode_plan, encode_plan, progress_of
from dashboard.actions.status import ActionReport, Plan
from dashboard.models import Action, AuditEntry

MOST_SEARCH_WORDS = 10
_SEARCHED = ("actor", "event", "outcome", "cluster", "namespace", "name", "detail")


class Actor(NamedTuple):
    name: str
    via: str


WORKER = Actor("Sealboard", "worker")


def visible_actions(principal: Principal) -> QuerySet[Action]:
    return Action.objects.filter(principal.q())


def action_report(action: Action) -> ActionReport:
    plan = decode_plan(action.plan_json)
    finished = action.finished_at is not None
    writes = progress_of(action).writes or plan.writes
    if finished:
        writes = [
            replace(write, state="skipped" if write.state == "planned" else "unknown")
            if write.state in ("planned", "started")
            else write
            for write in writes
        ]
    verb = (
        action.status if action.status in ("succeeded", "failed") else f"{'was' if finished else 'is'} {action.status}"
    )
    return ActionReport(
        id=action.pk,
        type=action.type,
        policy=action.policy,
        cluster=plan.cluster,
        namespace=action.namespace,
        name=action.name,
        status=str(action.status),
        finished=finished,
        result=action.result,
        actor=action.actor,
        via=action.via,
        created_at=action.created_at,
        finished_at=action.finished_at,
        bulk_id=action.bulk_id,
        writes=writes,
        plan=plan,
        text=f"{title_of(plan)} {verb}. {action.result}".rstrip(),
    )


def audit_log(principal: Principal, *, q: str = "", **exactly: str) -> QuerySet[AuditEntry]:
    """Newest first. Every word of `q` must occur, and other filters are by field; empty ones are ignored.

    Entries about no cluster, such as those on tokens, are for admins of everything.
    """
    entries = AuditEntry.objects.all()
    if not principal.is_unlimited_admin:
        entries = entries.filter(principal.q(cluster="cluster")).exclude(cluster="")
    if not "".join([q, *exactly.values()]).replace("\t", " ").isprintable():
        return entries.none()  # none was stored, and PostgreSQL raises on a NUL
    for word in q.replace("/", " ").split()[:MOST_SEARCH_WORDS]:
        entries = entries.filter(Q(*((f"{field}__icontains", word) for field in _SEARCHED), _connector=Q.OR))
    return entries.filter(**{field: value for field, value in exactly.items() if value})


def audited_plan(entry: AuditEntry) -> Plan | None:
    """In the entry of an outcome, each write says whether it was made."""
    return decode_plan(entry.plan_json) if entry.plan_json else None


@contextmanager
def auditing_misses(principal: Principal, type: str, **target: str) -> Iterator[None]:
    """Wraps the search for a request's target: asking for what one may not see is an attempt too."""
    try:
        yield
    except Http404 as error:
        AuditEntry.record(principal.name, principal.via, type, "refused", detail=str(error), **target)
        raise


def attempt_entry(principal: Principal, plan: Plan, outcome: str, detail: str, **fields: Any) -> AuditEntry:
    return _entry(principal.name, principal.via, plan, outcome, detail, **fields)


def outcome_entry(action: Action, ended_by: Actor | None = None) -> AuditEntry:
    """It names the requester, unless someone else ended the action."""
    report = action_report(action)
    plan = replace(report.plan, writes=report.writes)
    actor, via = ended_by or Actor(action.actor, action.via)
    detail = f"{report.text} {action.actor} had asked for it." if actor != action.actor else report.text
    return _entry(actor, via, plan, report.status, detail, action_id=action.pk)


def _entry(actor: str, via: str, plan: Plan, outcome: str, detail: str, **fields: Any) -> AuditEntry:
    target = {"cluster": plan.cluster, "namespace": plan.namespace, "name": plan.name}
    return AuditEntry.build(
        actor, via, plan.type, outcome, **target, detail=detail, plan_json=encode_plan(plan), **fields
    )

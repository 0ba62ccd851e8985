"""What needs attention, grouped by root cause."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, Q, QuerySet
from django.utils.crypto import salted_hmac

from dashboard.access.patterns import NOTHING
from dashboard.access.principal import Principal
from dashboard.diagnosis.reports.verdict_report import ItemReport
from dashboard.diagnosis.states import Severity, State
from dashboard.models import SealedSecret
from dashboard.queries.reports import item
from dashboard.queries.visibility import Visibility

_WITHOUT_FINDING = {State.PENDING: "waiting for the controller", State.UNKNOWN: "the evidence cannot tell"}


@dataclass(frozen=True)
class CauseGroup:
    cluster: str
    cause: str  # for Filters.cause
    count: int
    state: State
    title: str
    since: datetime
    example: ItemReport


def cause_groups(principal: Principal, limit: int = 20) -> list[CauseGroup]:
    """The worst first, then the largest."""
    visible = Visibility(principal)
    groups = list(
        _troubled(visible)
        .values("cluster", "cause", "state", "urgency")  # by urgency too, so that no error hides among warnings
        .annotate(count=Count("*"), since=Min("state_since"), example=Min("pk"))
        .order_by("-urgency", "-count", "example")[:limit]
    )
    examples = SealedSecret.including_deleted.select_related("stored_verdict").in_bulk(
        [each["example"] for each in groups]
    )
    found = []
    for group in groups:
        row, state = examples[group["example"]], State(group["state"])
        row.cluster = visible.clusters[row.cluster_id]
        example = item(principal, row)
        root = next((finding for finding in example.findings if finding.severity != Severity.INFO), None)
        found.append(
            CauseGroup(
                cluster=row.cluster.slug,
                cause=_key(group["cause"], state, group["urgency"]),
                count=group["count"],
                state=state,
                title=root.title if root else _WITHOUT_FINDING.get(state, state.value),
                since=group["since"],
                example=example,
            )
        )
    return found


def with_cause(visible: Visibility, key: str) -> Q:
    for cause, state, urgency in _troubled(visible).values_list("cause", "state", "urgency").distinct():
        if _key(cause, state, urgency) == key:
            # The bound repeats the index's condition, without which SQLite would not use that index.
            return Q(cause=cause, state=state, urgency=urgency, urgency__gt=0)
    return NOTHING


def _troubled(visible: Visibility) -> QuerySet[SealedSecret]:
    return visible.rows().filter(urgency__gt=0)


def _key(cause: str, state: str, urgency: int) -> str:
    """A stored cause may name a namespace that the viewer may not see, so URLs carry this instead."""
    return salted_hmac("cause", f"{state} {urgency} {cause}", algorithm="sha256").hexdigest()[:16]

"""What needs attention, grouped by root cause."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min

from dashboard.access.principal import Principal
from dashboard.diagnosis.reports.verdict_report import ItemReport
from dashboard.diagnosis.states import Severity, State
from dashboard.models import SealedSecret
from dashboard.queries.filters import cause_key
from dashboard.queries.objects import item
from dashboard.queries.visibility import Visibility

_WITHOUT_FINDING = {State.PENDING: "waiting for the controller", State.UNKNOWN: "there is not enough evidence to tell"}


@dataclass(frozen=True)
class CauseGroup:
    cluster: str
    cause: str  # the value of `Filters.cause` that lists the group's rows
    count: int
    state: State
    title: str
    since: datetime
    example: ItemReport


def cause_groups(principal: Principal, limit: int = 20) -> list[CauseGroup]:
    """The worst groups come first, and the largest among those that are equally bad."""
    visible = Visibility(principal)
    groups = list(
        visible.rows()
        .filter(urgency__gt=0)
        .values("cluster", "cause", "state", "urgency")  # urgency keeps errors out of a group of warnings
        .annotate(count=Count("*"), since=Min("state_since"), example=Min("pk"))
        .order_by("-urgency", "-count", "example")[:limit]
    )
    rows = SealedSecret.including_deleted.select_related("stored_verdict")
    examples = rows.in_bulk([each["example"] for each in groups])
    found = []
    for group in groups:
        row, state = examples[group["example"]], State(group["state"])
        row.cluster = visible.clusters[row.cluster_id]
        example = item(principal, row)
        root = next((finding for finding in example.findings if finding.severity != Severity.INFO), None)
        found.append(
            CauseGroup(
                cluster=row.cluster.slug,
                cause=cause_key(group["cause"], state, group["urgency"]),
                count=group["count"],
                state=state,
                title=root.title if root else _WITHOUT_FINDING.get(state, state.value),
                since=group["since"],
                example=example,
            )
        )
    return found

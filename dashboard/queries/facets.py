"""How many objects each choice of a filter would show."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q

from dashboard.access.principal import Principal
from dashboard.models import StoredFinding
from dashboard.queries import states
from dashboard.queries.filters import Filters
from dashboard.queries.visibility import Rows, Visibility

Conditions = dict[str, Q]


@dataclass(frozen=True)
class Facet:
    value: str
    count: int


@dataclass(frozen=True)
class Facets:
    cluster: list[Facet]
    namespace: list[Facet]
    state: list[Facet]
    finding: list[Facet]
    total_of_states: int
    matching: int  # under all the filters


def facets(principal: Principal, filters: Filters) -> Facets:
    """Each is counted under the other filters, so that choosing a value does not hide its alternatives."""
    visible, unsorted = Visibility(principal), replace(filters, sort="")
    conditions = cache(partial(unsorted.conditions, visible))
    found: defaultdict[str, Counter[Any]] = defaultdict(Counter)
    counts = visible.summed(("facets", unsorted), lambda rows: _count(visible, rows, conditions()))
    for (facet, value), count in counts.items():
        found[facet][value] = count
    return Facets(
        cluster=[Facet(cluster.slug, found["cluster"][pk]) for pk, cluster in visible.clusters.items()],
        # Not by cluster, which would make thousands of groups.
        namespace=visible.kept(("namespaces", unsorted), lambda: _namespaces(visible.rows(), conditions())),
        state=[Facet(state, found["state"][state]) for state in states.STATE_FILTERS],
        finding=[Facet(*counted) for counted in sorted(found["finding"].items(), key=lambda each: (-each[1], each[0]))],
        total_of_states=found["any state"].total(),
        matching=found["matching"].total(),
    )


def _count(visible: Visibility, rows: Rows, conditions: Conditions) -> Iterator[tuple[int, tuple[str, object], int]]:
    # One pass serves two facets, each counted under the other's filter.
    groups = (
        _without(rows, conditions, "cluster", "state")
        .values_list("cluster", *states.COLUMNS)
        .annotate(for_cluster=_under(conditions.get("state")), for_state=_under(conditions.get("cluster")))
    )
    for cluster, *columns, for_cluster, for_state in groups:
        yield cluster, ("cluster", cluster), for_cluster
        yield cluster, ("any state", None), for_state
        for state in states.filters_matching(cluster in visible.stale, *columns):
            yield cluster, ("state", state), for_state
        yield cluster, ("matching", None), min(for_cluster, for_state)  # a group is in or out as a whole
    owners = _without(rows, conditions, "finding").filter(pk=OuterRef("sealed_secret"))
    findings = StoredFinding.objects.filter(Exists(owners)).values_list("sealed_secret__cluster", "code")
    for cluster, code, count in findings.annotate(Count("pk")):
        yield cluster, ("finding", code), count


def _namespaces(rows: Rows, conditions: Conditions) -> list[Facet]:
    counted = _without(rows, conditions, "namespace").values_list("namespace").annotate(count=Count("*"))
    return [Facet(*each) for each in sorted(counted)]


def _without(rows: Rows, conditions: Conditions, *facets: str) -> Rows:
    return rows.filter(*(condition for name, condition in conditions.items() if name not in facets))


def _under(condition: Q | None) -> Count:
    return Count("*") if condition is None else Count("pk", filter=condition)

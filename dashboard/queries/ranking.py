"""The order of the fleet page. Unchanged manifests keep theirs, so a kept order is mended instead of made anew."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple, cast
from uuid import UUID

from django.core.cache import cache
from django.db.models import Case, Count, F, Max, Min, Q, QuerySet, Sum, When
from django.db.models.lookups import GreaterThan, LessThan

from dashboard.access.patterns import any_of
from dashboard.identity import fleet_id
from dashboard.models import SealedSecret
from dashboard.queries.coverage import Coverage, coverages
from dashboard.queries.filters import Filters
from dashboard.queries.scope import Rows, Scope

MOST_CHANGES = 100  # rows that a kept order outlasts
FIRST_PLACES = 1000  # fetching the whole order takes twice as long, so only a page beyond these does

Name = str  # of namespace and name, and not a tuple: 50,000 of those keep the garbage collector busy
Manifests = QuerySet[SealedSecret, Any]


class _Order(NamedTuple):
    names: list[Name]
    is_whole: bool
    revisions: dict[int, int]  # of the clusters, read before the names


def rank(scope: Scope, filters: Filters, differing: bool, page: slice) -> tuple[list[UUID], int]:
    """The manifests on one page, and how many there are on all."""
    rows = filters.apply(scope)
    manifests = _in_order(scope, rows, differing)
    depth = FIRST_PLACES + MOST_CHANGES if page.stop <= FIRST_PLACES else None
    key = scope.cache_key("order", filters, differing and coverages(scope), depth)
    order, changed = _kept_order(scope, key, manifests, depth)
    unchanged = [name for name in order.names if name not in changed]

    # Each changed manifest moves the others down by one place at most.
    skipped = max(0, page.start - len(changed))
    contenders = [_id(name) for name in (*unchanged[skipped : page.stop], *changed)]
    ranked = _names(_in_order(scope, rows.filter(fleet_id__in=contenders), differing))
    ids = [_id(name) for name in ranked[page.start - skipped : page.stop - skipped]]
    if order.is_whole:
        return ids, len(unchanged) + len(changed.intersection(ranked))
    return ids, manifests.count() if differing else _count_manifests(scope, filters)


def _count_manifests(scope: Scope, filters: Filters) -> int:
    """Only a row that comes or goes can change it, and that shows in its cluster's sum of ids."""

    def sum_ids(rows: Rows) -> Iterator[tuple[int, tuple[int, int], int]]:
        sums = rows.values_list("cluster").annotate(count=Count("*"), ids=Sum("pk"))
        return ((cluster, (cluster, count), int(ids)) for cluster, count, ids in sums)

    key = scope.cache_key("manifests", filters, sorted(scope.summed("ids", sum_ids).items()))
    return cast("int", cache.get_or_set(key, filters.apply(scope).values("namespace", "name").distinct().count))


def _kept_order(scope: Scope, key: str, manifests: Manifests, depth: int | None) -> tuple[_Order, set[Name]]:
    """With the manifests that have changed since it was made."""
    order: _Order | None = cache.get(key)
    if order:
        newer = any_of(Q(cluster=pk, revision__gt=revision) for pk, revision in order.revisions.items())
        changed = SealedSecret.including_deleted.filter(newer).values_list("namespace", "name")[: MOST_CHANGES + 1]
        if len(changed) <= MOST_CHANGES:
            return order, {_name(*row) for row in changed}
    names = _names(manifests[:depth])
    order = _Order(names, len(names) != depth, {pk: cluster.revision for pk, cluster in scope.clusters.items()})
    cache.set(key, order)
    return order, set()


def _in_order(scope: Scope, rows: Rows, differing: bool) -> Manifests:
    alike = Q(worst=F("best"), first_keys=F("last_keys"))
    manifests = (
        rows.values_list("namespace", "name")
        .alias(
            worst=Max("urgency"), best=Min("urgency"), first_keys=Min("keys_checksum"), last_keys=Max("keys_checksum")
        )
        .annotate(copies=Count("*"))
        .alias(
            differs=Case(When(alike, then=0), default=1),
            everywhere=Case(When(copies=len(scope.clusters), then=1), default=0),
        )
    )
    if differing:
        manifests = manifests.alias(lacking=_lacking_somewhere(scope)).filter(Q(differs=1) | Q(lacking=1))
    return manifests.order_by("-differs", "-worst", "everywhere", "namespace", "name")


def _lacking_somewhere(scope: Scope) -> Case:
    """1 for a manifest that is missing from a cluster which covers its namespace."""
    alike: defaultdict[Coverage, list[int]] = defaultdict(list)
    for pk, coverage in coverages(scope).items():
        alike[coverage].append(pk)
    cases = []
    for coverage, pks in alike.items():
        # Counted, because a plain condition in a grouped query can add its columns to the grouping.
        covered, present = Count("pk", filter=coverage.as_condition()), Count("pk", filter=Q(cluster__in=pks))
        cases.append(When(Q(GreaterThan(covered, 0), LessThan(present, len(pks))), then=1))
    return Case(*cases, default=0)


def _names(manifests: Manifests) -> list[Name]:
    return [_name(namespace, name) for namespace, name, _ in manifests]


def _name(namespace: str, name: str) -> Name:
    return f"{namespace}\0{name}"


def _id(name: Name) -> UUID:
    return fleet_id(*name.split("\0"))

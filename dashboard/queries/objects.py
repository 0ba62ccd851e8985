from collections.abc import Iterator
from dataclasses import replace

from django.db.models import Count, QuerySet
from django.http import Http404

from dashboard.access.principal import Principal
from dashboard.models import SealedSecret
from dashboard.queries.filters import Filters
from dashboard.queries.visibility import Rows, Visibility

UNFILTERED = Filters()


def sealed_secrets(principal: Principal, filters: Filters = UNFILTERED) -> QuerySet[SealedSecret]:
    """Evidence is fetched after the slice, so that the database sorts narrow rows."""
    visible = Visibility(principal)
    rows = filters.apply(visible)
    if filters.sort.removeprefix("-") == "cluster":  # leads SQLite to walk the clusters in order instead of sorting
        rows = rows.filter(cluster__slug__in=[cluster.slug for cluster in visible.clusters.values()])
    return rows.order_by(*filters.ordering()).prefetch_related("cluster", "stored_verdict")


def count_sealed_secrets(principal: Principal, filters: Filters) -> int:
    visible = Visibility(principal)

    def count(rows: Rows) -> Iterator[tuple[int, None, int]]:
        matching = rows.filter(*filters.conditions(visible).values())
        return ((pk, None, number) for pk, number in matching.values_list("cluster").annotate(Count("pk")))

    return visible.summed(("count", replace(filters, sort="")), count).total()


def get_sealed_secret(
    principal: Principal, cluster: str, namespace: str, name: str, deleted: bool = False
) -> SealedSecret:
    """What may not be seen is not told apart from what does not exist."""
    rows = (SealedSecret.including_deleted if deleted else SealedSecret.objects).filter(
        cluster__slug=cluster, cluster__retired_at=None, cluster__alias_of=None, namespace=namespace, name=name
    )
    row = rows.select_related("cluster", "stored_verdict").first() if principal.can_see(cluster, namespace) else None
    if row is None:
        raise Http404("There is no such SealedSecret.")
    return row

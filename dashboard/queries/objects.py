"""SealedSecrets: a list of them or a single one, and the reports that word a stored verdict for a principal."""

from dataclasses import replace

from django.http import Http404

from dashboard.access.principal import Principal
from dashboard.diagnosis.objects.snapshot import NO_NAMESPACE
from dashboard.diagnosis.reports.details import DetailReport, detail_report
from dashboard.diagnosis.reports.graph import Graph
from dashboard.diagnosis.reports.verdict_report import ItemReport, graph_report, item_report
from dashboard.models import SealedSecret, StoredVerdict
from dashboard.queries.filters import Filters
from dashboard.queries.visibility import Rows, Visibility, clusters

UNFILTERED = Filters()


def sealed_secrets(principal: Principal, filters: Filters = UNFILTERED) -> Rows:
    """Verdicts are prefetched rather than joined, so that the database sorts narrow rows."""
    visible = Visibility(principal)
    rows = filters.apply(visible)
    if filters.sort.removeprefix("-") == "cluster":
        # This excludes nothing. It makes SQLite walk the index of slugs in order, instead of sorting every row.
        rows = rows.filter(cluster__slug__in=[cluster.slug for cluster in visible.clusters.values()])
    return rows.order_by(*filters.ordering()).prefetch_related("cluster", "stored_verdict")


def page_of_sealed_secrets(principal: Principal, filters: Filters, offset: int, limit: int) -> list[SealedSecret]:
    """Its rows have their cluster and verdict. Prefetching those would take a fifth of the request's time."""
    known = {cluster.pk: cluster for cluster in clusters(principal)}
    rows = list(sealed_secrets(principal, filters).prefetch_related(None)[offset : offset + limit])
    texts = dict(StoredVerdict.objects.filter(pk__in=[row.pk for row in rows]).values_list("pk", "verdict_json"))
    whole = [row for row in rows if row.pk in texts and row.cluster_id in known]  # the rest changed between the queries
    for row in whole:
        row.cluster, row.verdict = known[row.cluster_id], StoredVerdict.decode(texts[row.pk])
    return whole


def count_sealed_secrets(principal: Principal, filters: Filters) -> int:
    visible = Visibility(principal)
    return visible.cached(("count", replace(filters, sort="")), lambda: filters.apply(visible).count())


def deleted_sealed_secrets(principal: Principal) -> Rows:
    """The rows of objects that are gone or no longer watched, the most recent first."""
    rows = SealedSecret.including_deleted.filter(Visibility(principal).q(), deleted_at__isnull=False)
    return rows.select_related("cluster").order_by("-deleted_at")


def get_sealed_secret(
    principal: Principal, cluster: str, namespace: str, name: str, deleted: bool = False
) -> SealedSecret:
    """An object that the principal may not see gives the same 404 as one that does not exist."""
    namespace = "" if namespace == NO_NAMESPACE else namespace
    rows = (SealedSecret.including_deleted if deleted else SealedSecret.objects).filter(
        cluster__slug=cluster, cluster__retired_at=None, cluster__alias_of=None, namespace=namespace, name=name
    )
    row = rows.select_related("cluster", "stored_verdict").first() if principal.can_see(cluster, namespace) else None
    if row is None:
        raise Http404("There is no such SealedSecret.")
    return row


def detail(principal: Principal, row: SealedSecret) -> DetailReport:
    cluster = row.cluster
    return detail_report(
        cluster.info, row.verdict, stale=cluster.is_stale(), seen_at=cluster.seen_at, can_see=principal.can_see
    )


def item(principal: Principal, row: SealedSecret) -> ItemReport:
    cluster = row.cluster
    return item_report(
        cluster.info, row.verdict, stale=cluster.is_stale(), seen_at=cluster.seen_at, can_see=principal.can_see
    )


def graph(principal: Principal, row: SealedSecret) -> Graph:
    return graph_report(row.cluster.info, row.verdict, can_see=principal.can_see)

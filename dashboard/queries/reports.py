"""A stored verdict in the words that one principal may read."""

from dashboard.access.principal import Principal
from dashboard.diagnosis.reports.details import DetailReport, detail_report
from dashboard.diagnosis.reports.graph import Graph
from dashboard.diagnosis.reports.verdict_report import ItemReport, graph_report, item_report
from dashboard.models import SealedSecret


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

"""Every read of cluster data starts here, from a principal, and takes a fixed number of queries."""

from dashboard.queries.causes import CauseGroup, cause_groups
from dashboard.queries.caveats import caveats
from dashboard.queries.counts import Counts
from dashboard.queries.facets import Facet, Facets, facets
from dashboard.queries.filters import SORTS, Filters
from dashboard.queries.fleet import FleetCell, FleetPage, FleetRow, fleet, lineup
from dashboard.queries.history import Entry, cluster_timeline, recent_changes, timeline, timeline_length
from dashboard.queries.objects import count_sealed_secrets, get_sealed_secret, sealed_secrets
from dashboard.queries.reports import detail, graph, item
from dashboard.queries.states import STATE_FILTERS
from dashboard.queries.summaries import (
    ClusterReport,
    ClusterSummary,
    Summary,
    cluster_findings_about,
    cluster_report,
    summary,
)
from dashboard.queries.visibility import clusters, get_cluster, reading_clusters_once, revision

__all__ = [
    "SORTS",
    "STATE_FILTERS",
    "CauseGroup",
    "ClusterReport",
    "ClusterSummary",
    "Counts",
    "Entry",
    "Facet",
    "Facets",
    "Filters",
    "FleetCell",
    "FleetPage",
    "FleetRow",
    "Summary",
    "cause_groups",
    "caveats",
    "cluster_findings_about",
    "cluster_report",
    "cluster_timeline",
    "clusters",
    "count_sealed_secrets",
    "detail",
    "facets",
    "fleet",
    "get_cluster",
    "get_sealed_secret",
    "graph",
    "item",
    "lineup",
    "reading_clusters_once",
    "recent_changes",
    "revision",
    "sealed_secrets",
    "summary",
    "timeline",
    "timeline_length",
]

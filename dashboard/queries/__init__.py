"""Reads clusters and SealedSecrets from the database, for the pages, the API, the admin, chat, metrics and alerts.

A function here takes a principal and returns only what that principal may see. The number of SQL queries that it makes
does not grow with the fleet. Start with `visibility.py`, on which the other modules build.

- A *row* is a `models.SealedSecret`: the last verdict on one object in one cluster.
- A *report* is a verdict worded for one principal. It names nothing that the principal may not see.
- A *manifest* is a namespace and name. Each cluster that has a SealedSecret of that name has a *copy* of it.
- A *facet* is one choice of a filter, with the number of rows that choosing it would list.
- A *caveat* is a sentence that warns that a result comes from a dump, or that Secrets were not checked.
- A cluster is *stale* when Sealboard has no current evidence from it. Its rows then never count as synced.
"""

from dashboard.queries.causes import cause_groups
from dashboard.queries.facets import facets
from dashboard.queries.filters import SORTS, Filters
from dashboard.queries.fleet import FleetCell, FleetPage, FleetRow, fleet, fleet_row
from dashboard.queries.history import Entry, audit_revision, cluster_timeline, recent_changes, timeline, timeline_length
from dashboard.queries.inventory.filters import InventoryFilters
from dashboard.queries.inventory.search import InventorySearch, inventory_revision
from dashboard.queries.keys import cluster_keys, fleet_keys, item_keys, key_evidence, key_gaps, traced_items
from dashboard.queries.objects import (
    count_sealed_secrets,
    deleted_sealed_secrets,
    detail,
    get_sealed_secret,
    graph,
    item,
    page_of_sealed_secrets,
    sealed_secrets,
)
from dashboard.queries.refreshes import RefreshResult, refresh_results, refreshed_row, snapshots_revision_by_cluster
from dashboard.queries.sealing.certificates import (
    CertificateReport,
    NoCertificateError,
    certificate,
    sealing_controller,
)
from dashboard.queries.sealing.targets import is_listed, keys_to_seal, sealing_target
from dashboard.queries.states import STATE_FILTERS, Counts
from dashboard.queries.summaries import (
    ClusterReport,
    ClusterSummary,
    Summary,
    caveats,
    cluster_findings_about,
    cluster_report,
    summary,
)
from dashboard.queries.values.ages import ClusterAges
from dashboard.queries.values.rotation import manifest_keys, rotation
from dashboard.queries.visibility import (
    cluster_queryset,
    clusters,
    get_cluster,
    reading_clusters_once,
    revision,
    snapshots_revision,
)
from dashboard.queries.workloads.caches import PartialCache, around_secrets, around_workload
from dashboard.queries.workloads.reports import WorkloadUnseenError, workload
from dashboard.queries.workloads.search import WorkloadSearch, search_workloads, workloads_named

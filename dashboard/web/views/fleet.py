"""The fleet page, which compares each manifest across clusters."""

from django.core.paginator import Paginator
from django.http import HttpRequest

from dashboard import queries
from dashboard.access.principal import principal_of
from dashboard.web.links import cluster_url
from dashboard.web.looks import LOOKS
from dashboard.web.rendering import PAGE_SIZE, Context, live_page, page_of

MAX_LABELLED_CLUSTERS = 6  # with more clusters than this, a cell has room for its icon only
_LEGEND = ("synced", "synced-unchecked", "failed", "drifted", "error", "warning", "pending", "unknown", "stale")
_MOST_MANIFESTS = 10**9  # limits a huge page number to an offset that the database accepts


@live_page("web/fleet/page.html", "fleet")
def fleet(request: HttpRequest) -> Context:
    principal, filters = principal_of(request), queries.Filters.from_query(request.GET)
    differing = request.GET.get("show") == "differing"

    def manifests_on(number: int) -> queries.FleetPage:
        offset = (number - 1) * PAGE_SIZE
        return queries.fleet(principal, filters.q, filters.namespace, differing, limit=PAGE_SIZE, offset=offset)

    # The number of pages is known only after the query, so a page past the end takes a second query.
    asked = page_of(request, range(_MOST_MANIFESTS)).number
    found = manifests_on(asked)
    page = Paginator(range(found.count), PAGE_SIZE).get_page(asked)
    if page.number != asked:
        found = manifests_on(page.number)
    return {
        "searchable": True,
        "fleet": found,
        "clusters": [(name, cluster_url(name)) for name in found.clusters],
        "page": page,
        "differing": differing,
        "namespace": filters.namespace,
        "legend": [LOOKS[name] for name in _LEGEND],
        "is_filtered": differing or filters.q or filters.namespace,
        "is_compact": len(found.clusters) > MAX_LABELLED_CLUSTERS,
    }

"""The list of SealedSecrets, with its filters and their counts."""

from dataclasses import asdict, replace

from django.http import HttpRequest

from dashboard import queries
from dashboard.access.principal import Principal, Role, principal_of
from dashboard.actions.planning.plans import role_for
from dashboard.diagnosis.actions.kinds import BULK_KINDS
from dashboard.queries import states
from dashboard.queries.filters import split_commas
from dashboard.web.controls import Column, Select
from dashboard.web.looks import LOOKS, Look
from dashboard.web.rendering import PAGE_SIZE, Context, live_page, page_of

WORKLOADS_SHOWN = 15
# Other state buttons already count these rows, so these buttons are shown only while chosen.
_FINER_STATES = (states.SYNCED_WARNING, states.SYNCED_CLEAN, states.STALE_SYNCED)


@live_page("web/listing/page.html", "list")
def listing(request: HttpRequest) -> Context:
    principal, filters = principal_of(request), queries.Filters.from_query(request.GET)
    facets = queries.facets(principal, filters)
    page = page_of(request, range(facets.matching))
    rows = queries.page_of_sealed_secrets(principal, filters, (page.number - 1) * PAGE_SIZE, PAGE_SIZE)
    sort = filters.sort if filters.sort.removeprefix("-") in queries.SORTS else "urgency"
    chosen_states = split_commas(filters.state) - {""}
    return {
        "searchable": True,
        "cluster_in_view": filters.cluster,
        "filters": filters,
        "filter_fields": {name: value for name, value in asdict(filters).items() if value},
        "is_filtered": replace(filters, sort="") != queries.Filters(),
        "page": page,
        "rows": [(row, queries.item(principal, row)) for row in rows],
        "workloads": _workloads(principal, filters, has_rows=bool(facets.matching)),
        "states": _state_chips(facets.state, chosen_states),
        "chosen_states": chosen_states,
        "has_unknown_state": filters.state and (not chosen_states or chosen_states.difference(states.STATE_FILTERS)),
        "total": facets.total_of_states,
        "selects": [
            Select("cluster", "All clusters", filters.cluster, facets.cluster),
            Select("namespace", "All namespaces", filters.namespace, facets.namespace),
            Select("finding", "Any finding", filters.finding, facets.finding),
        ],
        "columns": {
            "state": Column.sorted_by("urgency", "State", sort, starts_descending=True),
            "name": Column.sorted_by("name", "Name", sort),
            "namespace": Column.sorted_by("namespace", "Namespace", sort),
            "cluster": Column.sorted_by("cluster", "Cluster", sort),
            "since": Column.sorted_by("since", "Since", sort, starts_descending=True),
        },
        "may_select": principal.can_anywhere(Role.OPERATOR),
        "bulk_actions": [action for action in BULK_KINDS if principal.can_anywhere(role_for(action))],
    }


def _workloads(principal: Principal, filters: queries.Filters, *, has_rows: bool) -> queries.WorkloadSearch | None:
    if not filters.q or filters.state or filters.finding or filters.severity or filters.cause:
        return None
    return queries.search_workloads(principal, filters, WORKLOADS_SHOWN, whole_pod_names=has_rows)


def _state_chips(counts: dict[str, int], chosen: set[str]) -> list[tuple[str, int, Look]]:
    looks = dict(LOOKS)
    if not counts[states.SYNCED_CLEAN]:  # the "Synced" button is green only if one of its rows is
        looks["synced"] = looks["synced"]._replace(tone="idle")
    return [
        (state, count, looks[state])
        for state, count in counts.items()
        if state in chosen or (count and state not in _FINER_STATES)
    ]

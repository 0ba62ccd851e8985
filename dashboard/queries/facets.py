"""How many rows each choice of a filter would list."""

from collections import Counter
from dataclasses import dataclass, replace

from django.db.models import Count, Exists, OuterRef

from dashboard.access.principal import Principal
from dashboard.models import StoredFinding
from dashboard.queries.filters import Filters, split_commas
from dashboard.queries.states import SEGMENTS, STATE_FILTERS, state_groups
from dashboard.queries.visibility import Rows, Visibility


@dataclass(frozen=True)
class Facets:
    """For each filter, the number of rows that each of its values would list."""

    cluster: dict[str, int]
    namespace: dict[str, int]
    state: dict[str, int]
    finding: dict[str, int]
    total_of_states: int  # the rows that match every filter but `state`
    matching: int  # the rows that match every filter


def facets(principal: Principal, filters: Filters) -> Facets:
    visible = Visibility(principal)
    return visible.cached(("facets", replace(filters, sort="")), lambda: _count(visible, filters))


def _count(visible: Visibility, filters: Filters) -> Facets:
    conditions = filters.conditions(visible)

    def rows_without(*own_filters: str) -> Rows:
        """A filter's choices are counted under the other filters only, so that choosing one does not hide the rest."""
        return visible.rows().filter(*(condition for name, condition in conditions.items() if name not in own_filters))

    chosen_clusters = filters.clusters(visible) if filters.cluster else visible.clusters
    chosen_states = split_commas(filters.state)
    by_cluster, by_state = Counter[int](), Counter[str]()
    for cluster, states, count in state_groups(visible, rows_without("cluster", "state")):
        if not filters.state or chosen_states.intersection(states):
            by_cluster[cluster] += count
        if cluster in chosen_clusters:
            by_state.update(dict.fromkeys(states, count))
    by_namespace = dict(rows_without("namespace").values_list("namespace").annotate(count=Count("*")))
    findings = StoredFinding.objects.filter(Exists(rows_without("finding").filter(pk=OuterRef("sealed_secret"))))
    by_finding = findings.values_list("code").annotate(count=Count("*")).order_by("-count", "code")
    return Facets(
        cluster={cluster.slug: by_cluster[pk] for pk, cluster in visible.clusters.items()},
        namespace=dict(sorted(by_namespace.items())),
        state={state: by_state[state] for state in STATE_FILTERS},
        finding=dict(by_finding),
        total_of_states=sum(by_state[segment] for segment in SEGMENTS),
        matching=sum(by_cluster[pk] for pk in chosen_clusters),
    )

"""The fleet page's table: a row for each manifest, with a cell for each cluster."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, NamedTuple
from uuid import UUID

from django.db.models import Case, Count, Max, Min, Q, When
from django.db.models.lookups import LessThan

from dashboard.access.patterns import any_of, matches
from dashboard.access.principal import Principal
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET
from dashboard.diagnosis.reports.verdict_report import FINDING_TITLES
from dashboard.diagnosis.states import Severity, State
from dashboard.identity import fleet_id
from dashboard.models import SealedSecret
from dashboard.queries.filters import Filters
from dashboard.queries.summaries import caveats
from dashboard.queries.visibility import Visibility


@dataclass(frozen=True)
class FleetCell:
    cluster: str
    presence: Literal[
        "present", "absent", "unseen"
    ]  # "unseen" means that the viewer cannot know whether there is a copy
    stale: bool
    state: State | None = None
    severity: Severity | None = None
    secret_checked: bool = False
    missing_keys: tuple[str, ...] = ()  # compared with the key names that most copies have
    extra_keys: tuple[str, ...] = ()
    finding: str = ""  # the code of its root cause
    reason: str = ""  # that finding's general title, which names no other namespace or cluster


@dataclass(frozen=True)
class FleetRow:
    fleet_id: UUID
    namespace: str
    name: str
    differs: bool  # in state, severity or key names, or because a cluster is known to lack it
    keys_differ: bool
    cells: list[FleetCell]
    text: str


@dataclass(frozen=True)
class FleetPage:
    clusters: list[str]
    items: list[FleetRow]
    count: int


def fleet(
    principal: Principal, q: str = "", namespace: str = "", differing: bool = False, limit: int = 50, offset: int = 0
) -> FleetPage:
    visible = Visibility(principal)
    filters, page = Filters(q=q, namespace=namespace), slice(offset, offset + limit)
    ids, count = visible.cached(("fleet", filters, differing, page), partial(_order, visible, filters, differing, page))
    rows = _rows(visible, ids)
    items = [rows[each] for each in ids if each in rows]  # a manifest may have been deleted between the two queries
    return FleetPage([cluster.slug for cluster in visible.clusters.values()], items, count)


def fleet_row(principal: Principal, row: SealedSecret) -> FleetRow:
    """The manifest of one object, across all clusters."""
    visible = Visibility(principal)
    return _row(
        visible, _Cells(visible), row.namespace, row.name, _copies(visible, [row.fleet_id])[row.namespace, row.name]
    )


class _VisibleNamespaces(NamedTuple):
    """The namespaces of one cluster in which the viewer would see a copy if there were one."""

    granted: tuple[str, ...]  # patterns
    listed: tuple[str, ...]  # the namespaces that Sealboard reads; empty for all
    unreadable: tuple[str, ...]

    def includes(self, namespace: str) -> bool:
        return matches(self.granted, namespace) and matches(self.listed, namespace) and namespace not in self.unreadable


def _visible_namespaces(visible: Visibility) -> dict[int, _VisibleNamespaces]:
    """By cluster. A stale or unread cluster is left out, because nothing can be called absent there."""
    found = {}
    for pk, cluster in visible.clusters.items():
        if pk not in visible.stale and cluster.listed_at:
            gaps = cluster.verdict.gaps if cluster.verdict else ()
            unreadable = tuple(gap.namespace for gap in gaps if gap.kind == SEALED_SECRET and gap.namespace)
            found[pk] = _VisibleNamespaces(visible.granted_namespaces(cluster), cluster.info.namespaces, unreadable)
    return found


def _order(visible: Visibility, filters: Filters, differing: bool, page: slice) -> tuple[list[UUID], int]:
    """Returns the manifests on one page, and the number on all pages.

    Manifests whose copies differ in state or keys come first, then the most urgent, then those missing somewhere.
    """
    rows = filters.apply(visible).values_list("namespace", "name")
    differs = Q(LessThan(Min("urgency"), Max("urgency"))) | Q(LessThan(Min("keys_checksum"), Max("keys_checksum")))
    missing = LessThan(Count("*"), len(visible.clusters))
    # The three criteria make one number, because PostgreSQL takes twice as long to sort by three.
    rank = Case(When(differs, then=1000), default=0) + 10 * Max("urgency") + Case(When(missing, then=1), default=0)
    manifests = rows.annotate(rank=rank)
    if differing:
        manifests = manifests.filter(differs | _absent_somewhere(visible))
    ids = [fleet_id(namespace, name) for namespace, name, _ in manifests.order_by("-rank", "namespace", "name")[page]]
    return ids, manifests.count() if differing else rows.distinct().count()


def _absent_somewhere(visible: Visibility) -> Q:
    """Matches a manifest that has fewer copies than there are clusters in which the viewer would see one."""
    by_cluster = _visible_namespaces(visible)
    alike = Counter(by_cluster.values())
    # Python counts those clusters once for each namespace. SQL would have to do it once for each manifest.
    by_count: defaultdict[int, list[str]] = defaultdict(list)
    for namespace in visible.rows().values_list("namespace", flat=True).distinct():
        by_count[sum(count for each, count in alike.items() if each.includes(namespace))].append(namespace)
    expected = Case(*(When(namespace__in=names, then=count) for count, names in by_count.items()), default=0)
    # A copy in a stale cluster or an unreadable namespace is not among the expected ones.
    unreadable = any_of(Q(cluster=pk, namespace__in=each.unreadable) for pk, each in by_cluster.items())
    present = Count("pk", filter=Q(cluster__in=by_cluster) & ~unreadable)
    return Q(LessThan(present, Max(expected)))


class _Copy(NamedTuple):
    namespace: str
    name: str
    state: str
    severity: str
    urgency: int
    secret_checked: bool
    key_names: str
    cause: str


def _copies(visible: Visibility, ids: list[UUID]) -> defaultdict[tuple[str, str], dict[int, _Copy]]:
    """By namespace and name, then by cluster."""
    found: defaultdict[tuple[str, str], dict[int, _Copy]] = defaultdict(dict)
    for row in visible.rows().filter(fleet_id__in=ids).values_list("cluster", *_Copy._fields):
        found[row[1:3]][row[0]] = _Copy._make(row[1:])
    return found


def _rows(visible: Visibility, ids: list[UUID]) -> dict[UUID, FleetRow]:
    cells = _Cells(visible)
    rows = (_row(visible, cells, *key, copies) for key, copies in _copies(visible, ids).items())
    return {row.fleet_id: row for row in rows}


class _Cells:
    """Builds each distinct cell once. A page has thousands of cells, and most are equal."""

    def __init__(self, visible: Visibility) -> None:
        self.present = cache(partial(_present, visible))
        self.lacking = cache(partial(_lacking, visible, _visible_namespaces(visible)))


def _row(visible: Visibility, cell: _Cells, namespace: str, name: str, copies: dict[int, _Copy]) -> FleetRow:
    key_names = Counter(copy.key_names for copy in copies.values())
    usual = max(key_names, key=lambda names: (key_names[names], len(names), names), default="")
    cells = [
        cell.present(pk, copy.state, copy.severity, copy.secret_checked, copy.cause, copy.key_names, usual)
        if (copy := copies.get(pk))
        else cell.lacking(pk, namespace)
        for pk in visible.clusters
    ]
    keys_differ = len(key_names) > 1
    states_differ = len({copy.urgency for copy in copies.values()}) > 1
    differs = keys_differ or states_differ or any(each.presence == "absent" for each in cells)
    tally = Counter(map(_cell_label, cells))
    text = f"{namespace}/{name}: " + ", ".join(f"{label} in {count}" for label, count in tally.most_common())
    text += "; key names differ" if keys_differ else ""
    text = ". ".join([text, *caveats([cluster for pk, cluster in visible.clusters.items() if pk in copies])])
    return FleetRow(fleet_id(namespace, name), namespace, name, differs, keys_differ, cells, text)


def _cell_label(cell: FleetCell) -> str:
    if cell.state is None:
        return cell.presence
    if cell.stale:
        return "stale"
    if cell.state is State.SYNCED and cell.severity in (Severity.ERROR, Severity.WARNING):
        return f"synced with {cell.severity}s"
    return "synced but unchecked" if cell.state is State.SYNCED and not cell.secret_checked else cell.state


def _present(
    visible: Visibility,
    pk: int,
    state: str,
    severity: str,
    secret_checked: bool,
    cause: str,
    key_names: str,
    usual_names: str,
) -> FleetCell:
    keys, usual = _keys(key_names), _keys(usual_names)
    code = cause.partition(":")[0]
    return FleetCell(
        cluster=visible.clusters[pk].slug,
        presence="present",
        stale=pk in visible.stale,
        state=State(state),
        severity=Severity(severity) if severity else None,
        secret_checked=secret_checked,
        missing_keys=tuple(sorted(usual - keys)),
        extra_keys=tuple(sorted(keys - usual)),
        finding=code,
        reason=FINDING_TITLES.get(code, ""),
    )


def _lacking(visible: Visibility, namespaces: dict[int, _VisibleNamespaces], pk: int, namespace: str) -> FleetCell:
    is_absent = pk in namespaces and namespaces[pk].includes(namespace)
    return FleetCell(visible.clusters[pk].slug, "absent" if is_absent else "unseen", pk in visible.stale)


def _keys(key_names: str) -> set[str]:
    return set(key_names.split(",")) if key_names else set()

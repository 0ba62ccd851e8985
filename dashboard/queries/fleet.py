"""One manifest lined up across clusters."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, NamedTuple
from uuid import UUID

from dashboard.access.principal import Principal
from dashboard.diagnosis.reports.verdict_report import FINDING_TITLES
from dashboard.diagnosis.states import Severity, State
from dashboard.identity import fleet_id
from dashboard.models import SealedSecret
from dashboard.queries.caveats import caveats
from dashboard.queries.coverage import Coverage, coverages
from dashboard.queries.filters import Filters
from dashboard.queries.ranking import rank
from dashboard.queries.visibility import Visibility


@dataclass(frozen=True)
class FleetCell:
    cluster: str
    presence: Literal["present", "absent", "unseen"]
    stale: bool
    state: State | None = None
    severity: Severity | None = None
    secret_checked: bool = False
    missing_keys: tuple[str, ...] = ()  # against the key names that most clusters have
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
    """First what differs in state or keys, then what is wrong wherever it is, then what some cluster lacks."""
    visible = Visibility(principal)
    filters = Filters(q=q, namespace=namespace)
    page = slice(offset, offset + limit)
    ids, count = visible.kept(("fleet", filters, differing, page), partial(rank, visible, filters, differing, page))
    return FleetPage([cluster.slug for cluster in visible.clusters.values()], _line_up(visible, ids), count)


def lineup(principal: Principal, row: SealedSecret) -> FleetRow:
    visible = Visibility(principal)
    return _row(
        visible, _Cells(visible), row.namespace, row.name, _copies(visible, [row.fleet_id])[row.namespace, row.name]
    )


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


def _line_up(visible: Visibility, ids: list[UUID]) -> list[FleetRow]:
    cells = _Cells(visible)
    rows = (_row(visible, cells, *key, copies) for key, copies in _copies(visible, ids).items())
    by_id = {row.fleet_id: row for row in rows}
    return [by_id[manifest] for manifest in ids if manifest in by_id]  # one may have been deleted since it was ranked


class _Cells:
    """A page has thousands of cells, but few that are unlike the others."""

    def __init__(self, visible: Visibility) -> None:
        self.present = cache(partial(_present, visible))
        self.lacking = cache(partial(_lacking, visible, coverages(visible)))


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
    tally = Counter(map(_in_words, cells))
    text = f"{namespace}/{name}: " + ", ".join(f"{word} in {count}" for word, count in tally.most_common())
    text += "; key names differ" if keys_differ else ""
    text = ". ".join([text, *caveats([cluster for pk, cluster in visible.clusters.items() if pk in copies])])
    return FleetRow(fleet_id(namespace, name), namespace, name, differs, keys_differ, cells, text)


def _in_words(cell: FleetCell) -> str:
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


def _lacking(visible: Visibility, covered: dict[int, Coverage], pk: int, namespace: str) -> FleetCell:
    is_absent = pk in covered and covered[pk].includes(namespace)
    return FleetCell(visible.clusters[pk].slug, "absent" if is_absent else "unseen", pk in visible.stale)


def _keys(key_names: str) -> set[str]:
    return set(key_names.split(",")) if key_names else set()

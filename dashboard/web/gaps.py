"""What a cluster does not let Sealboard read, and the checks that this costs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from dashboard.diagnosis.cluster.coverage import Gap, KindGap
from dashboard.diagnosis.objects.kinds import (
    OPERATORS_NEEDED_FOR,
    WATCHED_KINDS,
    short_kind,
)
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET

_COSTS = {entry.kind: entry.needed_for for entry in WATCHED_KINDS}
_REASONS = {
    "denied": "may not {verb}",
    "absent": "not served",
    "error": "could not be read",
    "status-only": "left out by --status-only",
    "hidden": "hidden by the field selector",
    "not-in-dump": "not in the dump",
    "not-asked": "not asked for",
}


@dataclass(frozen=True)
class Blindness:
    kinds: list[str]
    reason: str
    namespaces: tuple[str, ...]
    cost: str


def blind_spots(gaps: Iterable[KindGap]) -> list[Blindness]:
    """A kind that the cluster does not serve has no objects to miss, so it is left out."""
    places: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for each in gaps:
        if each.gap.reason != "absent" or each.kind == SEALED_SECRET:
            places[each.kind, _reason(each.gap)] += [each.namespace] if each.namespace else []
    alike: defaultdict[tuple[str, tuple[str, ...], str], list[str]] = defaultdict(list)
    for (kind, reason), namespaces in places.items():
        alike[reason, tuple(namespaces), _COSTS.get(kind, OPERATORS_NEEDED_FOR)].append(short_kind(kind))
    dearest_first = list(_COSTS.values())
    spots = [Blindness(kinds, *shared) for shared, kinds in alike.items()]
    return sorted(spots, key=lambda spot: dearest_first.index(spot.cost))


def _reason(gap: Gap) -> str:
    return _REASONS[gap.reason].format(verb=gap.verb or "list")

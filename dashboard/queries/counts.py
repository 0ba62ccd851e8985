"""Totals. Each count of objects is the length of a list that the `state` filter gives."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, QuerySet

from dashboard.diagnosis.reports.text import counted
from dashboard.diagnosis.states import State
from dashboard.models import SealedSecret
from dashboard.queries import states
from dashboard.queries.visibility import Visibility

# The parts into which a total is divided, worst first: the value of the `state` filter, and its words.
SEGMENTS = {
    "failed": "failed",
    "drifted": "drifted",
    states.SYNCED_ERROR: "synced with errors",
    states.SYNCED_WARNING: "synced with warnings",
    "pending": "pending",
    "unknown": "unknown",
    states.STALE_SYNCED: "stale (was in sync)",
    states.SYNCED_UNCHECKED: "synced but unchecked",
    states.SYNCED_CLEAN: "synced",
}


@dataclass(frozen=True)
class Counts:
    total: int = 0
    failed: int = 0
    drifted: int = 0
    pending: int = 0
    unknown: int = 0
    synced: int = 0  # in fresh clusters only
    warning: int = 0  # the part of `synced` that has a warning or an error
    error: int = 0  # the part of `warning` that has an error
    unchecked: int = 0  # the part of `synced` that has no warning or error, and whose Secret was not fully checked
    stale: int = 0  # every object of a stale cluster, whatever its last state
    troubled_objects: int = 0  # all but the fresh, synced ones that have no warning or error
    troubled_clusters: int = 0  # clusters that have an error, or of which there is no current evidence
    attention: int = 0  # the sum of those two

    @classmethod
    def of(cls, by_state: Counter[str], *, cluster_is_troubled: bool) -> "Counts":
        """Takes one cluster's part of what `count_by_cluster` gives."""
        return cls(
            total=sum(by_state[segment] for segment in SEGMENTS),
            **{state.value: by_state[state] for state in State},
            error=by_state[states.SYNCED_ERROR],
            warning=by_state[states.SYNCED_WARNING] + by_state[states.SYNCED_ERROR],
            unchecked=by_state[states.SYNCED_UNCHECKED],
            stale=by_state[states.STALE],
            troubled_objects=by_state[states.ATTENTION],
            troubled_clusters=int(cluster_is_troubled),
            attention=by_state[states.ATTENTION] + cluster_is_troubled,
        )

    @classmethod
    def sum(cls, parts: Iterable["Counts"]) -> "Counts":
        total: Counter[str] = Counter()
        for part in parts:
            total.update(vars(part))
        return cls(**total)

    @property
    def segments(self) -> list[tuple[str, int]]:
        """Those of `SEGMENTS` that are not empty. They add up to the total."""
        sizes = {
            "failed": self.failed,
            "drifted": self.drifted,
            states.SYNCED_ERROR: self.error,
            states.SYNCED_WARNING: self.warning - self.error,
            "pending": self.pending,
            "unknown": self.unknown,
            states.STALE_SYNCED: self.total - self.failed - self.drifted - self.pending - self.unknown - self.synced,
            states.SYNCED_UNCHECKED: self.unchecked,
            states.SYNCED_CLEAN: self.synced - self.warning - self.unchecked,
        }
        return [(segment, sizes[segment]) for segment in SEGMENTS if sizes[segment]]

    def __str__(self) -> str:
        parts = ", ".join(f"{count} {SEGMENTS[segment]}" for segment, count in self.segments)
        return counted(self.total, "SealedSecret") + (f": {parts}" if parts else "")


def count_by_cluster(visible: Visibility, rows: QuerySet[SealedSecret]) -> defaultdict[int, Counter[str]]:
    """For each cluster, how many rows each value of the `state` filter matches."""
    found: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for cluster, *columns, count in rows.values_list("cluster", *states.COLUMNS).annotate(count=Count("*")):
        found[cluster].update(dict.fromkeys(states.filters_matching(cluster in visible.stale, *columns), count))
    return found

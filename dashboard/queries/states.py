"""The values of the `state` filter, and the counts by state. Each count is the length of the list behind it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Count, Q

from dashboard.diagnosis.reports.text import counted
from dashboard.diagnosis.states import Severity, State, urgency
from dashboard.queries.visibility import Rows, Visibility

ATTENTION, STALE = "attention", "stale"
# Every object whose last state is `synced` is in exactly one of these five.
SYNCED_ERROR = "synced-error"
SYNCED_WARNING = "synced-warning"
SYNCED_UNCHECKED = "synced-unchecked"
SYNCED_CLEAN = "synced-clean"
STALE_SYNCED = "stale-synced"
STATE_FILTERS = (
    ATTENTION,
    *(state.value for state in State),
    SYNCED_ERROR,
    SYNCED_WARNING,
    SYNCED_UNCHECKED,
    SYNCED_CLEAN,
    STALE,
    STALE_SYNCED,
)
# The parts into which a total is divided, worst first. Each is a value of the `state` filter, with its label.
SEGMENTS = {
    "failed": "failed",
    "drifted": "drifted",
    SYNCED_ERROR: "synced with errors",
    SYNCED_WARNING: "synced with warnings",
    "pending": "pending",
    "unknown": "unknown",
    STALE_SYNCED: "stale (was in sync)",
    SYNCED_UNCHECKED: "synced but unchecked",
    SYNCED_CLEAN: "synced",
}

_ERROR, _WARNING = urgency(State.SYNCED, Severity.ERROR), urgency(State.SYNCED, Severity.WARNING)


def rows_in_state(value: str, stale_clusters: Collection[int]) -> Q:
    stale = Q(cluster__in=stale_clusters)
    synced = Q(state=State.SYNCED) & ~stale
    special = {
        ATTENTION: Q(urgency__gt=0) | stale,
        State.SYNCED.value: synced,
        SYNCED_ERROR: synced & Q(urgency=_ERROR),
        SYNCED_WARNING: synced & Q(urgency=_WARNING),
        SYNCED_UNCHECKED: synced & Q(urgency=0, secret_checked=False),
        SYNCED_CLEAN: synced & Q(urgency=0, secret_checked=True),
        STALE: stale,
        STALE_SYNCED: Q(state=State.SYNCED) & stale,
    }
    return special.get(value, Q(state=value))


def _filters_matching(stale: bool, state: str, row_urgency: int, secret_checked: bool) -> list[str]:
    """The values under which `rows_in_state` lists such a row. It lets one query count all the values."""
    general = [STALE, ATTENTION] if stale else [ATTENTION] if row_urgency else []
    if state != State.SYNCED:
        return [*general, state]
    if stale:
        return [*general, STALE_SYNCED]
    if row_urgency:
        return [*general, state, SYNCED_ERROR if row_urgency == _ERROR else SYNCED_WARNING]
    return [state, SYNCED_CLEAN if secret_checked else SYNCED_UNCHECKED]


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
    troubled_objects: int = 0  # objects that are stale, are not synced, or have a warning or an error
    troubled_clusters: int = 0  # clusters that are stale, cannot be read, or have an error finding
    attention: int = 0  # `troubled_objects` plus `troubled_clusters`

    @classmethod
    def of(cls, by_state: Counter[str], *, cluster_is_troubled: bool) -> "Counts":
        """`by_state` is one cluster's entry in the result of `count_by_cluster`."""
        return cls(
            total=sum(by_state[segment] for segment in SEGMENTS),
            **{state.value: by_state[state] for state in State},
            error=by_state[SYNCED_ERROR],
            warning=by_state[SYNCED_WARNING] + by_state[SYNCED_ERROR],
            unchecked=by_state[SYNCED_UNCHECKED],
            stale=by_state[STALE],
            troubled_objects=by_state[ATTENTION],
            troubled_clusters=int(cluster_is_troubled),
            attention=by_state[ATTENTION] + cluster_is_troubled,
        )

    @classmethod
    def sum(cls, parts: Iterable["Counts"]) -> "Counts":
        total: Counter[str] = Counter()
        for part in parts:
            total.update(vars(part))
        return cls(**total)

    @property
    def segments(self) -> list[tuple[str, int]]:
        """The size of each of the `SEGMENTS` that is not empty. The sizes add up to the total."""
        sizes = {
            "failed": self.failed,
            "drifted": self.drifted,
            SYNCED_ERROR: self.error,
            SYNCED_WARNING: self.warning - self.error,
            "pending": self.pending,
            "unknown": self.unknown,
            STALE_SYNCED: self.total - self.failed - self.drifted - self.pending - self.unknown - self.synced,
            SYNCED_UNCHECKED: self.unchecked,
            SYNCED_CLEAN: self.synced - self.warning - self.unchecked,
        }
        return [(segment, sizes[segment]) for segment in SEGMENTS if sizes[segment]]

    def __str__(self) -> str:
        parts = ", ".join(f"{count} {SEGMENTS[segment]}" for segment, count in self.segments)
        return counted(self.total, "SealedSecret") + (f": {parts}" if parts else "")


def count_by_cluster(visible: Visibility, rows: Rows) -> defaultdict[int, Counter[str]]:
    """For each cluster, how many rows each value of the `state` filter matches."""
    found: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for cluster, values, count in state_groups(visible, rows):
        found[cluster].update(dict.fromkeys(values, count))
    return found


def state_groups(visible: Visibility, rows: Rows) -> Iterator[tuple[int, list[str], int]]:
    """Yields each group's cluster, the values of the `state` filter that list its rows, and its size."""
    groups = rows.values_list("cluster", "state", "urgency", "secret_checked").annotate(count=Count("*"))
    for cluster, state, row_urgency, secret_checked, count in groups:
        yield cluster, _filters_matching(cluster in visible.stale, state, row_urgency, secret_checked), count

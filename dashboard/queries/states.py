"""The values of the `state` filter: which rows each one lists, and under which ones a row is counted."""

from collections.abc import Collection

from django.db.models import Q

from dashboard.diagnosis.states import Severity, State, urgency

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
COLUMNS = ("state", "urgency", "secret_checked")  # what `filters_matching` takes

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


def filters_matching(stale: bool, state: str, row_urgency: int, secret_checked: bool) -> list[str]:
    """The counterpart of `rows_in_state`, for counting all the values in one pass."""
    general = [STALE, ATTENTION] if stale else [ATTENTION] if row_urgency else []
    if state != State.SYNCED:
        return [*general, state]
    if stale:
        return [*general, STALE_SYNCED]
    if row_urgency:
        return [*general, state, SYNCED_ERROR if row_urgency == _ERROR else SYNCED_WARNING]
    return [state, SYNCED_CLEAN if secret_checked else SYNCED_UNCHECKED]

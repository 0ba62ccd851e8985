"""The states of a SealedSecret, and the severity and confidence of a finding. docs/states.md defines the states."""

from collections.abc import Iterable
from enum import StrEnum


class State(StrEnum):
    FAILED = "failed"
    DRIFTED = "drifted"
    PENDING = "pending"
    UNKNOWN = "unknown"
    SYNCED = "synced"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class Confidence(StrEnum):
    CERTAIN = "certain"
    LIKELY = "likely"


RANK = {Severity.ERROR: 0, Severity.WARNING: 1, Severity.INFO: 2}


def worst(severities: Iterable[Severity]) -> Severity | None:
    return min(severities, key=RANK.__getitem__, default=None)


def urgency(state: State, severity: Severity | None) -> int:
    """Higher means more urgent. A synced object with an error ranks above one that is only pending."""
    if state is State.FAILED:
        return 6
    if state is State.DRIFTED:
        return 5
    if severity is Severity.ERROR:
        return 4
    if severity is Severity.WARNING:
        return 3
    return {State.PENDING: 2, State.UNKNOWN: 1, State.SYNCED: 0}[state]

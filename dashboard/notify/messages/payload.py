"""A digest as data. It is stored in this form until it is delivered, so a new field needs a default."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from dashboard.diagnosis.reports.verdict_report import FindingReport

Status = Literal["firing", "flapping", "unknown", "recovered", "deleted"]


@dataclass(frozen=True)
class Named:
    namespace: str
    name: str


@dataclass(frozen=True)
class Group:
    """Objects that share a cause. With no `state`, it is a cluster's finding and the Secrets that it is about."""

    status: Status
    cluster: str
    state: str | None
    code: str | None
    count: int
    objects: list[Named]
    findings: list[FindingReport]  # of the first object
    title: str
    url: str
    secret_checked: bool | None = None  # true if every object's Secret was checked; None for a cluster's finding


@dataclass(frozen=True)
class Digest:
    """The webhook's body, which users program against."""

    title: str
    text: str
    at: datetime
    count: int
    counts: dict[Status, int]
    groups: list[Group]
    missed: int = 0  # messages that were given up on since the last one that arrived
    test: bool = False

    @property
    def is_an_ending(self) -> bool:
        return self.counts.keys() <= {"recovered", "deleted"}

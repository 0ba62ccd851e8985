"""What a request can come to. Each has a one-line `text`."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from dashboard.actions.status import ActionReport, BulkPlan, BulkReport, Plan

PLAN_CHANGED = "Nothing was done, because the plan changed after you opened it. This is the current one."

P = TypeVar("P", Plan, BulkPlan)
R = TypeVar("R", ActionReport, BulkReport)


@dataclass(frozen=True)
class Accepted(Generic[R]):
    text: str
    action: R
    repeated: bool = False  # an earlier request made it


@dataclass(frozen=True)
class Planned(Generic[P]):
    """A dry run."""

    text: str
    plan: P


@dataclass(frozen=True)
class NeedsConfirm(Generic[P]):
    """Ask again with `confirm` set to the plan's digest."""

    text: str
    plan: P


@dataclass(frozen=True)
class SwitchedOff(Generic[P]):
    text: str
    plan: P


@dataclass(frozen=True)
class Forbidden:
    text: str


@dataclass(frozen=True)
class Refused:
    text: str
    plan: Plan | BulkPlan | None = None  # when the plan itself refuses, since it holds the way out


Outcome = Accepted[ActionReport] | Planned[Plan] | NeedsConfirm[Plan] | SwitchedOff[Plan] | Forbidden | Refused
BulkOutcome = (
    Accepted[BulkReport] | Planned[BulkPlan] | NeedsConfirm[BulkPlan] | SwitchedOff[BulkPlan] | Forbidden | Refused
)

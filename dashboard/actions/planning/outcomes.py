"""The possible answers to a request for an action. Each has a one-line `text` to show to the requester."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from dashboard.actions.planning.plans import BulkPlan, Plan
from dashboard.actions.status import ActionReport, BulkReport

PLAN_CHANGED = "Nothing was done, because the plan changed after you opened it. This is the current one."

P = TypeVar("P", Plan, BulkPlan)
R = TypeVar("R", ActionReport, BulkReport)


@dataclass(frozen=True)
class Accepted(Generic[R]):
    text: str
    action: R
    repeated: bool = False  # an earlier, identical request created the action


@dataclass(frozen=True)
class Planned(Generic[P]):
    """The answer to a dry run."""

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
    plan: Plan | BulkPlan | None = None  # set if the plan itself refuses, since it says what to do instead


Outcome = Accepted[ActionReport] | Planned[Plan] | NeedsConfirm[Plan] | SwitchedOff[Plan] | Forbidden | Refused
BulkOutcome = (
    Accepted[BulkReport] | Planned[BulkPlan] | NeedsConfirm[BulkPlan] | SwitchedOff[BulkPlan] | Forbidden | Refused
)

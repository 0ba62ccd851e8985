"""Plans and actions as pages, the API and chat show them. Plans are also stored, so a new field needs a default."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import UUID

from dashboard.diagnosis.actions.writes import PlannedWrite

Policy = Literal["own", "keep", "merge"]


@dataclass(frozen=True, kw_only=True)
class Cost:
    code: str
    text: str
    risky: bool = False  # it can lose or change data, so the plan needs confirming


@dataclass(frozen=True, kw_only=True)
class ValueLength:
    key: str
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Plan:
    type: str
    policy: str = ""
    cluster: str
    cluster_identity: str
    namespace: str = ""
    name: str = ""
    uid: str = ""
    digest: str
    needs_confirm: bool = False
    role: str  # that it takes
    permitted: bool = True  # whether the one who asked has it
    refusal: str = ""  # why it cannot be done
    instead: str = ""  # after a refusal: an action that is allowed, and is a way out
    way_out_commands: str = ""  # after a refusal: a way out to paste into a shell
    switched_off: str = ""  # how to switch it on
    writes: list[PlannedWrite] = field(default_factory=list)
    costs: list[Cost] = field(default_factory=list)
    consumers: list[str] = field(default_factory=list)
    git: str = ""  # the lines that the manifest needs for the change to last
    value_lengths: list[ValueLength] = field(default_factory=list)
    check_command: str = ""  # worth running first; changes nothing
    backup_command: str = ""
    commands: str = ""  # the same checks, backup and writes with kubectl, as one block
    text: str


@dataclass(frozen=True, kw_only=True)
class ActionReport:
    id: UUID
    type: str
    policy: str
    cluster: str
    namespace: str
    name: str
    status: str
    finished: bool
    result: str  # what it waits for, or how it ended
    actor: str
    via: str
    created_at: datetime
    finished_at: datetime | None
    bulk_id: UUID | None
    writes: list[PlannedWrite]  # each with its state
    plan: Plan
    text: str


@dataclass(frozen=True, kw_only=True)
class CostGroup:
    code: str
    risky: bool
    count: int
    example: str


@dataclass(frozen=True, kw_only=True)
class BulkPlan:
    type: str
    policy: str
    digest: str
    needs_confirm: bool
    refusal: str
    switched_off: str
    plans: list[Plan]  # that will run, the risky ones first
    skipped: list[Plan]  # each refused, or not permitted
    costs: list[CostGroup]
    text: str


@dataclass(frozen=True, kw_only=True)
class BulkReport:
    id: UUID
    type: str
    policy: str
    actor: str
    via: str
    created_at: datetime
    finished: bool
    cancelled: bool
    total: int
    done: int
    counts: dict[str, int]  # by status
    text: str

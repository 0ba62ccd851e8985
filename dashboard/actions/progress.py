"""What an action's row remembers, so that any worker can go on where another stopped."""

from dataclasses import replace
from datetime import datetime
from typing import Literal

import msgspec

from dashboard.actions.status import Plan
from dashboard.diagnosis.actions.writes import PlannedWrite
from dashboard.diagnosis.objects.snapshot import Frozen, SecretSnapshot
from dashboard.diagnosis.waiting import Unconfirmed
from dashboard.models import Action

Phase = Literal["reading", "writing", "confirming"]


class Progress(Frozen, kw_only=True):
    phase: Phase = "reading"
    since: datetime | None = None  # the start of the phase
    not_before: datetime | None = None  # of the next try, or the next direct read
    refresh_id: int | None = None
    writes: list[PlannedWrite] = msgspec.field(default_factory=list)  # each is marked as started before it is sent
    generation: int = 0  # that the SealedSecret has if nobody else changed it
    secret: SecretSnapshot | None = None  # as the plan saw it
    secret_unseen: bool = False
    unconfirmed: Unconfirmed | None = None  # an outcome that one direct read has shown
    waited: float = 0  # seconds that a worker has spent waiting for the cluster in this phase
    waited_at: datetime | None = None  # when that was last added to

    @property
    def has_written(self) -> bool:
        return any(write.state == "made" for write in self.writes)

    @property
    def touched(self) -> bool:
        return any(write.state in ("started", "made", "unknown") for write in self.writes)

    @property
    def owes_resync(self) -> bool:
        """The Secret is deleted, or may be, and the controller has not been told to make it again."""
        deleted = any(write.verb == "delete" and write.state in ("started", "made", "unknown") for write in self.writes)
        return deleted and self.writes[-1].state != "made"


def progress_of(action: Action) -> Progress:
    return msgspec.json.decode(action.progress_json, type=Progress)


def decode_plan(stored: str) -> Plan:
    return msgspec.json.decode(stored, type=Plan)


def encode_plan(plan: Plan) -> str:
    """Without the commands, which can name the controller's namespace to a reader who may not see it.

    They would be of no use later, since they stop once the objects have changed.
    """
    return msgspec.json.encode(replace(plan, check_command="", commands="", way_out_commands="")).decode()


def encode_progress(progress: Progress) -> str:
    return msgspec.json.encode(progress).decode()

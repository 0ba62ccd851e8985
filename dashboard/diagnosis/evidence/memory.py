"""What diagnosis keeps from one look to the next, because the cluster forgets it."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import field

from dashboard.diagnosis.objects.snapshot import Failure, Frozen


class UnsealOutcome(Frozen, kw_only=True):
    """What the controller made of one generation, and how that is known."""

    source: Literal["status", "event", "stamp", "write"]
    ok: bool
    at: datetime | None = None
    failures: tuple[Failure, ...] = ()


class Edit(Frozen, kw_only=True):
    """A write to sealed keys by someone other than the controller."""

    manager: str = ""  # empty when the cluster does not record who wrote
    keys: tuple[str, ...]
    at: datetime | None = None
    holds_metadata: bool = False
    version: int = 0  # the Secret's resource version was at most this after the write
    seen_at: datetime | None = None  # only where the cluster gives no time


class DoubtCause(StrEnum):
    UNTRACKED = "untracked"  # the Secret has no managedFields
    RESET = "reset"  # it had none for a while
    MERGED = "merged"  # the API server has merged a key's writer into an entry of its own
    UNORDERED = "unordered"  # a key's writer cannot be placed before or after the last unseal
    APPLIED = "applied"  # a server-side apply, which erases the trace of the same manager's earlier stringData
    UNEXPLAINED = "unexplained"  # a write that no entry accounts for
    UNWATCHED = "unwatched"  # writes that the watch did not deliver


class Doubt(Frozen, kw_only=True):
    """Why an edit can be neither shown nor ruled out. Like an edit, it stands until the next unseal."""

    cause: DoubtCause
    manager: str = ""
    at: datetime | None = None  # no earlier than the write in doubt
    version: int = 0


class EditLog(Frozen, kw_only=True):
    """What is known of a Secret's writers, up to one resource version."""

    secret_uid: str = ""
    version: int = 0
    written_at: datetime | None = None  # the controller's last write, whose entry others can erase
    edits: tuple[Edit, ...] = ()  # of any key, sealed or not
    doubt: Doubt | None = None
    judged: tuple[int, ...] = ()  # checksums of the managedFields entries that `edits` already accounts for
    reverted: tuple[str, ...] = ()  # the managers whose writes to sealed keys an unseal has overruled


class KeyChange(Frozen, kw_only=True):
    """When one key of the Secret last got a new value."""

    recipe: str = ""  # differs whenever the value may
    length: int | None = None
    at: datetime | None = None
    certain: bool = False
    awaited: int | None = None  # the generation whose new recipe no write has followed yet
    sealed_recipe: str = ""  # while the key is edited, its recipe from before
    # Earlier periods, each ended by an edit, in which the key held the sealed value that it has now or will get back.
    unedited: tuple[tuple[datetime, datetime], ...] = ()


class Immutability(Frozen, kw_only=True):
    secret_uid: str = ""  # of the last Secret that was seen, if it was immutable
    replaced_at: datetime | None = None  # when a new Secret last took the place of an immutable one


class Memory(Frozen, kw_only=True):
    uid: str = ""
    generation: int = 0
    spec_checksum: str = ""
    first_generation: int = 0  # the earliest of the generations in a row that have this spec
    spec_version: int = 0
    managers: tuple[str, ...] = ()  # that wrote this object's events
    edit_log: EditLog = EditLog()
    spec_at: datetime | None = None  # the earliest time seen for this generation's write
    noticed_at: datetime | None = None  # only where the cluster gives no such time
    outcome: UnsealOutcome | None = field(default=None, name="word")  # on this generation
    unsealed_at: datetime | None = None  # of any generation
    worked: bool = False  # this generation has unsealed
    heard: tuple[datetime, int] | None = None  # the newest event or write, and the events' total count
    spent: tuple[datetime, int] | None = None  # `heard` as it was when this generation came
    changes: dict[str, KeyChange] = {}
    immutability: Immutability = Immutability()
    flags: tuple[str, ...] = ()  # the template's annotations that decide ownership
    action_flags: dict[str, bool] = field(default={}, name="pinned")  # those that an action set or dropped
    undone_in: int | None = None  # the generation that reversed them

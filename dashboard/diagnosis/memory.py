"""What diagnosis keeps from one look to the next, because the cluster forgets it."""

from datetime import datetime
from typing import Literal

from dashboard.diagnosis.snapshot import Failure, Frozen


class Word(Frozen, kw_only=True):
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


class KeyChange(Frozen, kw_only=True):
    """When one key of the Secret last got a new value."""

    recipe: str = ""  # differs whenever the value may
    length: int | None = None
    at: datetime | None = None
    certain: bool = False
    awaited: int | None = None  # the generation whose new recipe no write has followed yet


class Memory(Frozen, kw_only=True):
    uid: str = ""
    generation: int = 0
    spec_at: datetime | None = None  # the earliest time seen for this generation's write
    noticed_at: datetime | None = None  # only where the cluster gives no such time
    word: Word | None = None  # on this generation
    unsealed_at: datetime | None = None  # of any generation
    worked: bool = False  # this generation has unsealed
    heard: tuple[datetime, int] | None = None  # the newest event or write, and the events' total count
    spent: tuple[datetime, int] | None = None  # `heard` as it was when this generation came
    changes: dict[str, KeyChange] = {}
    flags: tuple[str, ...] = ()  # the template's annotations that decide ownership
    pinned: dict[str, bool] = {}  # those that an action set or dropped
    undone_in: int | None = None  # the generation that reversed them

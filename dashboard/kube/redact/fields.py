"""Reads fields of a raw object that may have any shape. A wrong type gives an empty result, never an error."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

Raw = Mapping[str, Any]

MAX_NAME = 317  # the longest name that Kubernetes has: a label's, with its prefix
# Most maps of a snapshot are empty, and none is ever changed, so they share this one.
EMPTY: dict[str, Any] = {}
_WHOLE = re.compile(r"[0-9]{1,18}(\.0)?")


def mapping(value: object) -> Raw:
    return value if isinstance(value, dict) else EMPTY


def at(raw: Raw, *path: str) -> Raw:
    for step in path:
        raw = mapping(raw.get(step))
    return raw


def values_at(raw: Raw, path: str) -> list[Any]:
    """Every value at a dotted path. A list on the way is followed into each of its entries."""
    found: list[Any] = [raw]
    for step in path.split("."):
        children = [parent.get(step) for parent in found if isinstance(parent, Mapping)]
        found = [value for child in children for value in (child if isinstance(child, list) else [child])]
    return found


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: object) -> list[Raw]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def name(value: object) -> str:
    """The value as printable text of limited length."""
    if not isinstance(value, str):
        return str(value) if number(value) is not None else ""
    return _printable(value[:MAX_NAME])


@lru_cache(maxsize=1024)  # so that snapshots share one copy of each common name, such as a namespace or a key
def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(char if char.isprintable() else "\ufffd" for char in text)


def names(values: Raw) -> tuple[str, ...]:
    return shared(tuple(sorted(map(name, values)))) if values else ()


@lru_cache(maxsize=256)
def shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """An equal tuple that is in memory already, if there is one. Most objects repeat the same few."""
    return names


def labels(value: object) -> dict[str, str]:
    return {name(key): name(text) for key, text in sorted(mapping(value).items())} or EMPTY


def number(value: object) -> int | None:
    """The value as a non-negative integer. Accepts 2.0 and "2", which tools that rewrite files can make of 2."""
    if isinstance(value, float | str) and _WHOLE.fullmatch(text := str(value)):
        value = int(text.removesuffix(".0"))
    return value if type(value) is int and 0 <= value < 2**63 else None


def moment(value: object) -> datetime | None:
    return _parse_time(value) if isinstance(value, str) and len(value) < 40 else None


@lru_cache(maxsize=4096)
def _parse_time(text: str) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        return None
    if not 1970 < parsed.year < 9000:  # Go's zero time, or one that arithmetic would overflow
        return None
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)

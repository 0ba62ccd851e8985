"""Formats names, counts and times for messages."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

MAX_LISTED = 8
# Some shells take no comments when pasted into, so a comment holds nothing that they would run.
_ACTIVE_IN_A_SHELL = re.compile(r"[`$;|&<>()\\!]")


def printable(text: str) -> str:
    """Keeps text from a cluster on its line, and out of a terminal's control."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def note(text: str) -> str:
    # An apostrophe would open a quotation there, and swallow the commands that follow.
    return "# " + _ACTIVE_IN_A_SHELL.sub("_", printable(text)).replace("'", "\N{RIGHT SINGLE QUOTATION MARK}")


def listed(names: Iterable[str]) -> str:
    every = list(names)
    if len(every) > MAX_LISTED:
        return f"{', '.join(every[:MAX_LISTED])} and {len(every) - MAX_LISTED} more"
    return " and ".join(filter(None, (", ".join(every[:-1]), *every[-1:])))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def when(moment: datetime | None) -> str:
    if moment is None:
        return "an unknown time"
    return f"{(moment.astimezone(UTC) if moment.utcoffset() else moment):%Y-%m-%d %H:%M:%S} UTC"

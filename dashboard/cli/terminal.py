"""Lines for a terminal or a CI log, on which text from a cluster stays text."""

import json
import os
import re
import sys
from typing import Literal, TextIO

import msgspec

from dashboard.diagnosis.reports.text import printable

Style = Literal["", "bold", "dim", "red", "green", "yellow", "magenta", "cyan"]
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}
Part = str | tuple[str, Style]
_NOT_ASCII = re.compile(r"[^\0-~]+")


class Terminal:
    def __init__(self, stream: TextIO | None = None) -> None:
        self._stream = stream or sys.stdout
        self.interactive = self._stream.isatty() and os.environ.get("TERM") != "dumb"
        self._colour = (self.interactive or bool(os.environ.get("FORCE_COLOR"))) and not os.environ.get("NO_COLOR")
        self._encoding = self._stream.encoding or "utf-8"
        self.unicode = self._encoding.lower().startswith("utf")

    @property
    def width(self) -> int | None:
        """None in a pipe, where no line is cut."""
        return (os.get_terminal_size(self._stream.fileno()).columns or None) if self.interactive else None

    def line(self, *parts: Part) -> None:
        text = "".join(self._paint(*part) if isinstance(part, tuple) else printable(part) for part in parts)
        self._stream.write(text.rstrip(" ").encode(self._encoding, "replace").decode(self._encoding) + "\n")

    def _paint(self, text: str, style: Style) -> str:
        return f"\x1b[{_CODES[style]}m{printable(text)}\x1b[0m" if text and style and self._colour else printable(text)


def complain(problem: str) -> None:
    sys.stdout.flush()
    Terminal(sys.stderr).line(f"sealboard: {problem}")


def print_json(value: object) -> None:
    """In ASCII, which is safe on any terminal and in any encoding."""
    text = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    print(_NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text))

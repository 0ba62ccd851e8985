"""Writes a message in Slack's or Mattermost's markup, so that no text in it can mention anyone or form a link."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

MAX_PART = 1500
# Mattermost splits a post at 16,383 characters, which could cut a code block open.
# Slack refuses blocks from about 13,000.
MAX_MESSAGE = 10_000
_CLOSING_LINES = 6
DOT = "\N{ONE DOT LEADER}"

# Chat services have no escape for a mention or a bare address, so look-alikes take the characters' place.
_LOOK_ALIKES = str.maketrans(
    {
        "@": "\N{FULLWIDTH COMMERCIAL AT}",
        "#": "\N{FULLWIDTH NUMBER SIGN}",
        "&": "\N{FULLWIDTH AMPERSAND}",
        "~": "\N{TILDE OPERATOR}",
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
        "[": "(",
        "]": ")",
        "`": "'",
    }
)
_HOST_DOT = re.compile(r"(?<=\S)\.(?=[^\W\d])|(?<=www)\.", re.IGNORECASE)
_SCHEME_COLON = re.compile(r"(?<=[^\W\d]):(?=\S)|:(?=/)")
_EMPHASIS = re.compile(r"[\\*_|$]")


@dataclass(frozen=True)
class Text:
    text: str
    bold: bool = False


@dataclass(frozen=True)
class Code:
    """A code block. Its text is not altered, so that it can be pasted. Neither vendor looks for mentions in one."""

    text: str


@dataclass(frozen=True)
class PageLink:
    """A link to one of Sealboard's own pages. The URL is not escaped, so it must never come from a cluster or user."""

    url: str
    text: str = "Open in Sealboard"


Part = Text | Code | PageLink
Message = Sequence[Part]


def inert(text: str) -> str:
    """The text on one line, with look-alikes for the characters that would make a mention, a link or markup."""
    line = _printable(" ".join(text.split())).translate(_LOOK_ALIKES)
    line = _SCHEME_COLON.sub("\N{RATIO}", _HOST_DOT.sub(DOT, line))
    return line if len(line) <= MAX_PART else line[: MAX_PART - 1] + "…"


def as_plain(message: Message) -> str:
    return "\n".join(part.url if isinstance(part, PageLink) else inert(part.text) for part in message)


def for_slack(message: Message) -> dict[str, Any]:
    """Uses rich text blocks, in which Slack parses no markup. `text` is what a notification shows."""
    parts = _fitted(message, lambda part: len(json.dumps(_rich_text(part))) + 2)
    return {
        "response_type": "ephemeral",
        "text": as_plain(message[:1]),
        "mrkdwn": False,
        "blocks": [{"type": "rich_text", "elements": [_rich_text(part) for part in parts]}],
    }


def for_mattermost(message: Message) -> dict[str, Any]:
    """Switches off Mattermost's Slack parsing, which would turn <!channel> into a mention even in a code block."""
    text = "\n\n".join(_markdown(part) for part in _fitted(message, lambda part: len(_markdown(part)) + 2))
    return {"response_type": "ephemeral", "text": text, "skip_slack_parsing": True}


FORMATS: dict[str, Callable[[Message], dict[str, Any]]] = {"slack": for_slack, "mattermost": for_mattermost}


def _fitted(message: Message, size: Callable[[Part], int]) -> list[Part]:
    """Shortens a message to MAX_MESSAGE. Prose is cut first, to keep the remedy, the caveats and the link."""
    parts = [part for part in message if part.text.strip()]
    for longest_code, longest_text in product((MAX_MESSAGE, MAX_MESSAGE // 4), (MAX_PART, 500, 150)):
        shorter = [_shortened(part, longest_code, longest_text) for part in parts]
        if sum(map(size, shorter)) <= MAX_MESSAGE:
            return shorter
    # Still too long, so it holds a long list. The worst entries come first: drop the last, and keep the closing lines.
    start, end = shorter[:-_CLOSING_LINES], [Text("More is in Sealboard."), *shorter[-_CLOSING_LINES:]]
    while sum(map(size, start + end)) > MAX_MESSAGE:
        if start:
            start.pop()
        else:
            end.remove(max(end[:-1], key=size))
    return start + end


def _shortened(part: Part, longest_code: int, longest_text: int) -> Part:
    """A command is left out rather than cut short, since half of one may do something else."""
    if isinstance(part, Code) and len(part.text) > longest_code:
        return Text("This command is too long for chat. It is in Sealboard.")
    if isinstance(part, Text) and len(part.text) > longest_text:
        return Text(part.text[: longest_text - 1] + "…", part.bold)
    return part


def _rich_text(part: Part) -> dict[str, Any]:
    if isinstance(part, Code):
        return {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": _printable(part.text)}]}
    element: dict[str, Any] = {"type": "text", "text": inert(part.text)}
    if isinstance(part, PageLink):
        element |= {"type": "link", "url": part.url}
    elif part.bold:
        element["style"] = {"bold": True}
    return {"type": "rich_text_section", "elements": [element]}


def _markdown(part: Part) -> str:
    if isinstance(part, Code):
        code = _printable(part.text)
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
        return f"{fence}\n{code}\n{fence}"
    text = _EMPHASIS.sub(r"\\\g<0>", inert(part.text))
    if isinstance(part, PageLink):
        return f"[{text}]({part.url})"
    return f"**{text}**" if part.bold else text


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else "\N{REPLACEMENT CHARACTER}" for c in text)

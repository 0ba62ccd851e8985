"""JSON and YAML text into plain data. An error gives a line and never quotes the text, which can hold values."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

MAX_DEPTH = 100
MAX_ALIASED_NODES = 1_000_000

YAML_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_VALUE_EVENTS = (yaml.NodeEvent, yaml.CollectionEndEvent)
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_BLANK = re.compile(r"[\s\ufeff]*")
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,18})")
# Kubernetes reads YAML 1.1, where these words are not text.
_WORDS: dict[str, bool | None] = {
    spelling: value
    for words, value in ((("true", "yes", "on"), True), (("false", "no", "off"), False), (("null", "~", ""), None))
    for word in words
    for spelling in (word, word.title(), word.upper())
}

NodePath = tuple[str | int, ...]  # the keys and indexes that lead from a document's root to a value


class BadSyntaxError(Exception):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")
        self.line = line


def parse_documents(text: str) -> list[tuple[int, Any]]:
    """Each document with its first line."""
    if not text.startswith(("{", "["), skip_blank(text, 0)):
        return _parse_yaml(text)
    try:
        return list(_parse_json(text))
    except json.JSONDecodeError as error:
        as_json = BadSyntaxError(error.lineno, f"not valid JSON ({error.msg.removesuffix(' at').lower()})")
        if not text[error.pos :].strip() or error.msg.startswith("Unterminated"):
            raise BadSyntaxError(error.lineno, "the JSON is cut short") from None
    try:
        return _parse_yaml(text)  # flow style, or JSON with comments or between --- lines
    except BadSyntaxError as as_yaml:
        raise (as_yaml if as_yaml.line > as_json.line + 1 else as_json) from None


def line_of(text: str, document_line: int, path: NodePath) -> int:
    """Where a value of that document starts. It parses the text again, so it is only for error messages."""
    # YAML also reads JSON, once the characters and escapes that it refuses are masked.
    rest = re.sub(r"[^\0-~]|\\[u\\]", "x", text.split("\n", document_line - 1)[-1].lstrip("\ufeff"))
    events = (each for each in yaml.parse(rest, YAML_LOADER) if isinstance(each, _VALUE_EVENTS))
    with suppress(yaml.YAMLError, StopIteration):
        event = next(events)
        for step in path:
            if isinstance(step, int):
                for _ in range(step):
                    _skip_value(next(events), events)
            else:
                while getattr(next(events), "value", None) != step:
                    _skip_value(next(events), events)
            event = next(events)
        return document_line + int(event.start_mark.line) if event.start_mark else document_line
    return document_line


def _skip_value(first: object, events: Iterator[object]) -> None:
    depth = int(isinstance(first, yaml.CollectionStartEvent))
    while depth:
        event = next(events)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)


def skip_blank(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _parse_json(text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(parse_int=_json_number)
    line, previous, end = 1, 0, 0
    while (start := skip_blank(text, end)) < len(text):
        line, previous = line + text.count("\n", previous, start), start
        try:
            document, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise BadSyntaxError(line, _TOO_DEEP) from None
        if _is_too_deep(document):
            raise BadSyntaxError(line, _TOO_DEEP)
        yield line, document


def _json_number(digits: str) -> int | float:
    return int(digits) if len(digits) <= 20 else float(digits)


def _is_too_deep(document: Any) -> bool:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if child and (type(child) is dict or type(child) is list)
        ]
    return bool(level)


def _parse_yaml(text: str) -> list[tuple[int, Any]]:
    builder = _Builder()
    try:
        for event in yaml.parse(text.replace("\n\ufeff", "\n"), YAML_LOADER):  # `cat` leaves each file's BOM in
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        # libyaml's complaints are fixed sentences. Those of the pure Python parser quote the text.
        reason = f" ({error.problem})" if yaml.__with_libyaml__ else ""
        unclosed = error.context in ("while scanning a quoted scalar", "while scanning a simple key")
        mark = error.context_mark if unclosed else error.problem_mark
        raise BadSyntaxError(mark.line + 1 if mark else 1, f"not valid YAML{reason}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        raise BadSyntaxError(line, "not valid YAML (it holds a control character)") from None
    return builder.documents


@dataclass(slots=True)
class _Open:
    """A mapping or sequence whose end has not come yet."""

    value: Any
    anchor: str | None
    nodes_before: int
    key: str | None = None
    depth: int = 1


class _Builder:
    """Builds data from the parser's events. PyYAML's own loaders recurse without limit and expand any alias."""

    def __init__(self) -> None:
        self.documents: list[tuple[int, Any]] = []
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, nodes, depth
        self._nodes = self._aliased = 0
        self._first_line = 1

    def take(self, event: Any) -> None:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            self._scalar(event)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if not self._open:
                self._first_line = event.start_mark.line + 1
            if len(self._open) >= MAX_DEPTH:
                raise _at(event, _TOO_DEEP)
            self._open.append(_Open({} if kind is yaml.MappingStartEvent else [], event.anchor, self._nodes))
            self._nodes += 1
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            done = self._open.pop()
            if kind is yaml.MappingEndEvent and "<<" in done.value:
                done.value = _merged(done.value, event)
            if done.anchor:
                self._anchors[done.anchor] = done.value, self._nodes - done.nodes_before, done.depth
            self._add(done.value, done.depth, event)
        elif kind is yaml.AliasEvent:
            self._alias(event)

    def _scalar(self, event: Any) -> None:
        self._nodes += 1
        value = event.value
        parent = self._open[-1] if self._open else None
        is_key = parent is not None and parent.key is None and type(parent.value) is dict
        if not is_key and event.implicit[0]:
            value = int(value) if _NUMBER.fullmatch(value) else _WORDS.get(value, value)
        if event.anchor:
            self._anchors[event.anchor] = value, 1, 0
        if parent is None:
            self._first_line = event.start_mark.line + 1
        self._add(value, 0, event)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise _at(event, "an alias names no anchor before it (quote a value that starts with *)")
        value, nodes, depth = self._anchors[event.anchor]
        self._nodes += nodes
        self._aliased += nodes
        if self._aliased > MAX_ALIASED_NODES:
            raise _at(event, f"YAML aliases expand to more than {MAX_ALIASED_NODES:,} values")
        if len(self._open) + depth > MAX_DEPTH:
            raise _at(event, _TOO_DEEP)
        self._add(value, depth, event)

    def _add(self, value: Any, depth: int, event: Any) -> None:
        if not self._open:
            self.documents.append((self._first_line, value))
            return
        parent = self._open[-1]
        if depth >= parent.depth:
            parent.depth = depth + 1
        if type(parent.value) is list:
            parent.value.append(value)
        elif parent.key is None:
            self._begin_entry(parent, value, event)
        else:
            parent.value[parent.key], parent.key = value, None

    def _begin_entry(self, parent: _Open, key: Any, event: Any) -> None:
        if not isinstance(key, str):
            raise _at(event, "a key is not text (render a Helm template first, and quote a value that starts with {)")
        if key in parent.value:
            if len(self._open) > 1 or key != next(iter(parent.value)) or "kind" not in parent.value:
                raise _at(event, "a key comes twice in one mapping")
            # `kubectl get -o yaml >> file` writes no --- between its outputs.
            self.documents.append((self._first_line, parent.value))
            parent.value, self._first_line = {}, event.start_mark.line + 1
        parent.key = key


def _merged(mapping: dict[str, Any], event: Any) -> dict[str, Any]:
    sources = mapping.pop("<<")
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, dict):
            raise _at(event, "<< merges something that is not a mapping")
        mapping = source | mapping
    return mapping


def _at(event: Any, reason: str) -> BadSyntaxError:
    return BadSyntaxError(event.start_mark.line + 1, reason)

"""Writes the digest stamp into a manifest's text, leaving every other character as it is."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from dashboard.diagnosis.objects.snapshot import SEALED_SECRET
from dashboard.errors import UsageError
from dashboard.files.documents import File, objects_in
from dashboard.files.syntax import parse_parts
from dashboard.kube.redact.fields import Raw, at, mapping
from dashboard.kube.redact.sealed_secret.spec import DIGEST_STAMP, spec_digest
from dashboard.kube.yaml_loader import KubernetesLoader

_PATH = ("spec", "template", "metadata", "annotations", DIGEST_STAMP)
_LINE_END = re.compile(r"\r\n|\r|\n|\Z")


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def is_stamped(raw: Raw) -> bool:
    return at(raw, *_PATH[:-1]).get(DIGEST_STAMP) == spec_digest(raw)


def stamped(file: File) -> bytes:
    """The file with a current stamp on each SealedSecret."""
    objects = [(found.kind, found.raw) for found in objects_in(file) if found.raw]
    sealed = [raw for kind, raw in objects if kind == SEALED_SECRET]
    if all(map(is_stamped, sealed)):
        return file.content
    text, encoding = file.decode()
    byte_order_mark = file.content.removesuffix(text.encode(encoding))
    try:
        nodes = list(_sealed_nodes(text))
        edits = [
            edit
            for raw, (offset, node) in zip(sealed, nodes, strict=True)
            if not is_stamped(raw)
            for edit in _Layout(text, offset, node).edits(node, _PATH, spec_digest(raw))
        ]
        for edit in sorted(edits, reverse=True):
            text = text[: edit.start] + edit.text + text[edit.end :]
        result = File(file.path, byte_order_mark + text.encode(encoding))
        wanted = [_with(raw, _PATH, spec_digest(raw)) if kind == SEALED_SECRET else raw for kind, raw in objects]
        if [found.raw for found in objects_in(result) if found.raw] == wanted:
            return result.content
    except (yaml.YAMLError, ValueError, UsageError):
        pass
    raise UsageError(
        f"{file.label}: the stamp cannot be written without changing something else. "
        "Write spec.template out without YAML anchors or merges, and put --- between documents"
    )


def _with(raw: Raw, path: tuple[str, ...], value: str) -> Raw:
    return {**raw, path[0]: _with(mapping(raw.get(path[0])), path[1:], value) if path[1:] else value}


def _sealed_nodes(text: str) -> Iterator[tuple[int, Any]]:
    """Each SealedSecret's node, and the offset that its marks count from."""
    # Only positions matter here, so what the parser would count differently, or refuse in JSON, is masked.
    masked = re.sub(r"[^\0-~]|\\[u\\]", lambda found: "\n" if found[0] == "\ufeff" else "x" * len(found[0]), text)
    for start, end, _ in parse_parts(text):
        for document in yaml.compose_all(masked[start:end], KubernetesLoader):
            yield from ((start, node) for node in _unwrap(document, ""))


def _unwrap(node: Any, implied_kind: str) -> Iterator[Any]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _unwrap(item, implied_kind)
    elif isinstance(node, yaml.MappingNode):
        entries = {key.value: value for key, value in node.value}
        kind = str(entries["kind"].value) if "kind" in entries else implied_kind
        if "items" in entries and (not kind or kind.endswith("List")):
            yield from _unwrap(entries["items"], kind.removesuffix("List"))
        elif kind == "SealedSecret":
            yield node


class _Layout:
    """Edits one SealedSecret's text in its own style: JSON or YAML, indentation and line endings."""

    def __init__(self, text: str, offset: int, root: Any) -> None:
        self._text, self._offset = text, offset
        first_key = root.value[0][0]
        self._json = first_key.style == '"' and bool(root.flow_style)
        self._spread = first_key.start_mark.line > root.start_mark.line
        spec_key, spec = next((entry for entry in root.value if entry[0].value == "spec"), root.value[0])
        inner = spec.value[0][0] if isinstance(spec, yaml.MappingNode) and spec.value else spec_key
        self._step = self._margin(inner).removeprefix(self._margin(spec_key)) or "  "
        self._newline = self._line_end(self._start(spec_key))[0] or "\n"

    def edits(self, node: Any, path: tuple[str, ...], digest: str, key: Any = None) -> list[_Edit]:
        entry = next((entry for entry in reversed(node.value) if entry[0].value == path[0]), None)
        if entry is None:
            return [self._add(node, key, path, digest)]
        key, value = entry
        if path[1:] and isinstance(value, yaml.MappingNode):
            return self.edits(value, path[1:], digest, key)
        start, end = self._start(value), self._offset + value.end_mark.index
        if not path[1:] or node.flow_style:
            new = "'" + digest + "'" if value.style == "'" else self._flow(path[1:], digest, self._margin(key))
            return [_Edit(start, end, " " * (start == end) + new)]
        lines = self._block(path[1:], digest, self._margin(key) + self._step)
        line_end = self._line_end(end).start()
        return [_Edit(len(self._text[:start].rstrip(" \t")), end, ""), _Edit(line_end, line_end, lines)]

    def _add(self, node: Any, key: Any, path: tuple[str, ...], digest: str) -> _Edit:
        if not node.flow_style:
            line_end = self._line_end(self._start(key)).start()
            return _Edit(line_end, line_end, self._block(path, digest, self._margin(node.value[0][0])))
        if not node.value:
            return _Edit(
                self._start(node), self._offset + node.end_mark.index, self._flow(path, digest, self._margin(key))
            )
        first = node.value[0][0]
        margin = self._margin(first)
        own_line = first.start_mark.line > node.start_mark.line
        gap = self._newline + margin if own_line else " "
        entry = f"{self._key(path[0])}: {self._flow(path[1:], digest, margin if own_line else None)},{gap}"
        return _Edit(self._start(first), self._start(first), entry)

    def _block(self, path: tuple[str, ...], digest: str, margin: str) -> str:
        lines = (f"{self._newline}{margin}{self._step * depth}{key}:" for depth, key in enumerate(path))
        return f'{"".join(lines)} "{digest}"'

    def _flow(self, path: tuple[str, ...], digest: str, margin: str | None) -> str:
        if not path:
            return f'"{digest}"'
        if margin is None or not self._spread:
            return f"{{{self._key(path[0])}: {self._flow(path[1:], digest, None)}}}"
        inner = margin + self._step
        entry = f"{self._key(path[0])}: {self._flow(path[1:], digest, inner)}"
        return f"{{{self._newline}{inner}{entry}{self._newline}{margin}}}"

    def _key(self, key: str) -> str:
        return f'"{key}"' if self._json else key

    def _start(self, node: Any) -> int:
        return self._offset + int(node.start_mark.index)

    def _margin(self, node: Any) -> str:
        """Blanks that reach the node's column."""
        start = self._start(node)
        return re.sub(r"[^\t]", " ", self._text[start - node.start_mark.column : start])

    def _line_end(self, position: int) -> re.Match[str]:
        return next(_LINE_END.finditer(self._text, position))

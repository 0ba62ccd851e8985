"""PyYAML's safe loader with Kubernetes' rules for plain values, and the limits that PyYAML lacks."""

import re
from typing import Any, ClassVar

import yaml
from yaml.constructor import SafeConstructor

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

_TAG = "tag:yaml.org,2002:"
_KEPT_TAGS = (f"{_TAG}bool", f"{_TAG}null", f"{_TAG}merge")


class YamlRefusedError(yaml.MarkedYAMLError):
    """Valid YAML that Sealboard does not take. Its `problem` never quotes the text."""

    def __init__(self, problem: str, mark: Any) -> None:
        super().__init__(problem=problem, problem_mark=mark)


class KubernetesLoader(yaml.CSafeLoader):
    """Produces only what JSON can hold. As in Kubernetes, a timestamp stays text and a tag like `!vault` is ignored."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [resolver for resolver in resolvers if resolver[0] in _KEPT_TAGS]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        _TAG + name: SafeConstructor.yaml_constructors[_TAG + name] for name in ("bool", "null", "int")
    }


KubernetesLoader.add_implicit_resolver(f"{_TAG}int", re.compile(r"[-+]?(?:0|[1-9][0-9]{0,18})\Z"), list("-+0123456789"))


def check_limits(stream: str | bytes) -> None:
    """Call this before loading: PyYAML recurses without limit, and a few aliases can stand for billions of values."""
    starts: list[tuple[str | None, int]] = []  # the anchor of each open collection, and the values before it
    depths = [0]  # how deep the stream and each open collection go
    anchored: dict[str | None, tuple[int, int]] = {}
    values = aliased = 0
    for event in yaml.parse(stream, KubernetesLoader):
        kind, anchor = type(event), getattr(event, "anchor", None)
        size, depth = 1, 0
        if kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            starts.append((anchor, values))
            depths.append(0)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            anchor, before = starts.pop()
            size, depth = 0, depths.pop() + 1
            anchored[anchor] = values - before, depth
        elif kind is not yaml.AliasEvent:
            anchored[anchor] = size, depth
        elif anchor in anchored:
            size, depth = anchored[anchor]
            aliased += size
        else:
            problem = "an alias names no anchor before it (quote a value that starts with *)"
            raise YamlRefusedError(problem, event.start_mark)
        values += size
        depths[-1] = max(depths[-1], depth)
        if len(starts) + depth > MAX_DEPTH:
            raise YamlRefusedError(TOO_DEEP, event.start_mark)
        if aliased > MAX_ALIASED_VALUES:
            raise YamlRefusedError(f"YAML aliases expand to more than {MAX_ALIASED_VALUES:,} values", event.start_mark)

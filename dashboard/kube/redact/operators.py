"""Redacts an operator's object to the Secrets that it reads or creates, following the field paths in its `Operator`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from dashboard.config.operators import Creates, Operator, Reads
from dashboard.config.schema import OBJECT_NAME
from dashboard.diagnosis.objects.workloads import OperatorObject, OperatorSecretRef
from dashboard.kube.redact.fields import Raw, values_at

# controller-runtime's wording, which most operators pass on.
_ALREADY_OWNED = re.compile(r"Object ([-a-z0-9]{1,63})/([-a-z0-9.]{1,253}) is already owned by another SealedSecret\b")


def operator_object(common: dict[str, Any], raw: Raw, operator: Operator) -> OperatorObject:
    return OperatorObject(**common, links=operator_links(operator, raw), ready=_is_ready(raw))


def operator_links(operator: Operator, raw: Raw) -> tuple[OperatorSecretRef, ...]:
    """The Secrets that the object reads, creates or conflicts over. Only well-formed Secret names are taken."""
    namespace = next(_names(raw, operator.secret_namespace), "")
    links = [
        OperatorSecretRef(
            secret=name, namespace=own_namespace or namespace, relation="reads", field=read.path, labels=read.labels
        )
        for read in operator.reads
        for own_namespace, name in _read(raw, read)
    ]
    conflicts = {
        (found[1], found[2])
        for message in values_at(raw, "status.conditions.message")
        if isinstance(message, str) and (found := _ALREADY_OWNED.search(message))
    }
    contested = {name for _, name in conflicts}
    for creates in operator.creates:
        shared = _holds(raw, creates.shared_if)
        for name, field in _created(raw, creates):
            # A reported conflict proves that this version of the operator does create the Secret.
            if name in contested or not _holds(raw, creates.unless):
                links.append(
                    OperatorSecretRef(secret=name, namespace=namespace, relation="creates", field=field, shared=shared)
                )
    links += [OperatorSecretRef(secret=name, namespace=where, relation="conflict") for where, name in sorted(conflicts)]
    return tuple(links)


def _is_ready(raw: Raw) -> bool | None:
    for condition in values_at(raw, "status.conditions"):
        if isinstance(condition, Mapping) and condition.get("type") == "Ready":
            return {"True": True, "False": False}.get(str(condition.get("status")))
    return None


def _read(raw: Raw, read: Reads) -> Iterator[tuple[str, str]]:
    """Yields each Secret's namespace (empty if not given) and name. Within a list, both come from one entry."""
    steps, namespace_steps = read.path.split("."), (read.namespace or "").split(".")
    shared = 0
    while shared < min(len(steps), len(namespace_steps)) - 1 and steps[shared] == namespace_steps[shared]:
        shared += 1
    for entry in values_at(raw, ".".join(steps[:shared])) if shared else [raw]:
        namespace = next(_names(entry, ".".join(namespace_steps[shared:])), "")
        yield from ((namespace, name) for name in _names(entry, ".".join(steps[shared:])))


def _created(raw: Raw, creates: Creates) -> list[tuple[str, str]]:
    if named := [(name, creates.path or "") for name in _names(raw, creates.path)]:
        return named
    return [(creates.name.replace("{name}", own), "") for own in _names(raw, "metadata.name") if creates.name]


def _holds(raw: Raw, conditions: Mapping[str, tuple[str, ...]]) -> bool:
    return any(
        _as_written(value) in wanted if wanted else value
        for path, wanted in conditions.items()
        for value in values_at(raw, path)
    )


def _as_written(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _names(raw: Raw, path: str | None) -> Iterator[str]:
    values = values_at(raw, path) if path else []
    return (value for value in values if isinstance(value, str) and OBJECT_NAME.fullmatch(value))

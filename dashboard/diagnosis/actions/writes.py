"""The three writes that repairs are made of. They are stored with plans, so a new field needs a default."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any, Literal, TypeVar

from msgspec.structs import replace

from dashboard.diagnosis.objects.snapshot import (
    ANNOTATION_PREFIX,
    GENERATION_STAMP,
    REPAIRED,
    SEALBOARD_MANAGER,
    SECRET,
    SealedSecretSnapshot,
    SecretSnapshot,
    Template,
)

_NUDGE = "sealboard/resync"

WriteState = Literal["planned", "started", "made", "rejected", "unknown", "skipped"]
Annotations = Mapping[str, str | None]  # None removes one
Annotated = TypeVar("Annotated", SecretSnapshot, Template)


@dataclass(frozen=True, kw_only=True)
class Change:
    """One annotation: of the template on a SealedSecret, and its own on a Secret. None stands for absent."""

    annotation: str
    before: str | None
    after: str | None


@dataclass(frozen=True, kw_only=True)
class PlannedWrite:
    verb: Literal["patch", "delete"]
    kind: Literal["SealedSecret", "Secret"]
    changes: list[Change] = field(default_factory=list)
    text: str
    state: WriteState = "planned"


def flag_changes(current: Mapping[str, bool], wanted: Mapping[str, bool]) -> list[Change]:
    """What it takes to switch the controller's annotations on or off."""
    before = {name: "true" if value else "(not true)" for name, value in current.items()}
    return [
        Change(annotation=ANNOTATION_PREFIX + name, before=before.get(name), after="true" if on else None)
        for name, on in wanted.items()
        if current.get(name, False) != on
    ]


def patch_template(
    sealed: SealedSecretSnapshot,
    changes: Sequence[Change] = (),
    *,
    repairs: bool = False,
    follows: PlannedWrite | None = None,
) -> PlannedWrite:
    """Always stamps the generation that it makes, because only a change of the spec moves the controller.

    `repairs` says that the controller will then overwrite data that differs. `follows` is an earlier template patch.
    """
    stamp = str(sealed.generation + (2 if follows else 1))
    current = {**sealed.template.stamps, REPAIRED: sealed.template.repaired or None}
    current |= annotations_of(follows) if follows else {}
    wanted = {GENERATION_STAMP: stamp, REPAIRED: stamp if repairs else _dated_repair(sealed)}
    # An object restored from a backup starts at generation 1 again, and can already carry the number.
    if current.get(GENERATION_STAMP) == stamp:
        wanted[_NUDGE] = f"{sealed.uid}/{stamp}"
    stamps = [
        Change(annotation=name, before=current.get(name), after=value)
        for name, value in wanted.items()
        if name != REPAIRED or value != current[REPAIRED]
    ]
    return PlannedWrite(
        verb="patch",
        kind="SealedSecret",
        changes=[*changes, *stamps],
        text=f"{_describe(changes)} in the template" if changes else "stamp the template, so that it is unsealed again",
    )


def _dated_repair(sealed: SealedSecretSnapshot) -> str | None:
    """A repair mark that is a number is dated by Sealboard's last write. The next write would move that time."""
    mark = sealed.template.repaired
    if not mark.isdecimal():
        return mark or None
    times = [write.time for write in sealed.managed_fields or () if write.manager == SEALBOARD_MANAGER and write.time]
    return f"{max(times).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if times else None


def patch_secret(changes: list[Change]) -> PlannedWrite:
    return PlannedWrite(verb="patch", kind="Secret", changes=changes, text=f"{_describe(changes)} on the Secret")


def delete_secret() -> PlannedWrite:
    return PlannedWrite(verb="delete", kind="Secret", text="delete the Secret")


def annotations_of(write: PlannedWrite) -> dict[str, str | None]:
    return {change.annotation: change.after for change in write.changes}


def annotation_patch(kind: str, annotations: Annotations, **preconditions: str) -> dict[str, Any]:
    """A merge patch of a Secret's own annotations, or of those in a SealedSecret's template."""
    if kind == SECRET:
        return {"metadata": {**preconditions, "annotations": dict(annotations)}}
    return {"metadata": preconditions, "spec": {"template": {"metadata": {"annotations": dict(annotations)}}}}


def flags_set(writes: Sequence[PlannedWrite], kind: str) -> dict[str, bool]:
    """The controller's annotations that these writes switch on or off, on one of the two objects."""
    return {
        change.annotation.removeprefix(ANNOTATION_PREFIX): change.after is not None
        for change in _changes(writes, kind)
        if change.annotation.startswith(ANNOTATION_PREFIX)
    }


def marks_repair(write: PlannedWrite) -> bool:
    return (annotations_of(write).get(REPAIRED) or "").isdecimal()


def deletes_secret(writes: Sequence[PlannedWrite]) -> bool:
    return any(write.verb == "delete" for write in writes)


def after_writes(target: Annotated, writes: Sequence[PlannedWrite]) -> Annotated:
    """The Secret or the template with the annotations that these writes give it."""
    kind = "Secret" if isinstance(target, SecretSnapshot) else "SealedSecret"
    changed = flags_set(writes, kind)
    flags = {flag: on for flag, on in (target.flags | changed).items() if on or flag not in changed}
    present = dict.fromkeys(target.annotation_names, True)
    present |= {change.annotation: change.after is not None for change in _changes(writes, kind)}
    return replace(target, flags=flags, annotation_names=tuple(sorted(name for name in present if present[name])))


def git_lines(writes: Sequence[PlannedWrite]) -> str:
    """What the manifest needs for the change to last. A stamp has done its work once the controller has seen it."""
    lines = [
        f'        {ANNOTATION_PREFIX}{name}: "true"' if on else f"        # remove {ANNOTATION_PREFIX}{name}"
        for name, on in flags_set(writes, "SealedSecret").items()
    ]
    return "\n".join(["spec:", "  template:", "    metadata:", "      annotations:", *lines]) if lines else ""


def _changes(writes: Sequence[PlannedWrite], kind: str) -> Iterator[Change]:
    return (change for write in writes if write.kind == kind for change in write.changes)


def _describe(changes: Sequence[Change]) -> str:
    return " and ".join(
        f"{'set' if change.after else 'remove'} {change.annotation.removeprefix(ANNOTATION_PREFIX)}"
        for change in changes
    )

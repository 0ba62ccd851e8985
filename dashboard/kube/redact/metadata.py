"""Redacts the metadata of any object. Annotations can hold secret values, so only known ones are read."""

import hashlib
import re
from collections.abc import Collection
from typing import Any

from dashboard.diagnosis.objects.snapshot import ANNOTATION_PREFIX, FLAGS, ManagedFieldsEntry, OwnerRef
from dashboard.kube.redact.fields import EMPTY, Raw, at, mapping, mappings, moment, name, shared

_FLAG_ANNOTATIONS = {ANNOTATION_PREFIX + flag: flag for flag in FLAGS}
_VERSION_LIKE = re.compile(r"[-\w.:+/@ ]{0,80}", re.ASCII)
_AREAS = {f"f:{area}": area for area in ("spec", "status", "type", "immutable", "data", "stringData")}
_ONLY_NULL: Raw = {"f:template": {"f:metadata": {"f:creationTimestamp": {}}}}
_METADATA_AREAS = {f"f:{area}": area for area in ("ownerReferences", "annotations", "labels", "finalizers")}


def common_fields(kind: str, metadata: Raw) -> dict[str, Any]:
    """The fields of `Snapshot`."""
    return {
        "kind": kind,
        "namespace": name(metadata.get("namespace")),
        "name": name(metadata.get("name")),
        "uid": name(metadata.get("uid")),
        "resource_version": name(metadata.get("resourceVersion")),
        "created_at": moment(metadata.get("creationTimestamp")),
        "deleted_at": moment(metadata.get("deletionTimestamp")),
        "owners": tuple([_owner(owner) for owner in mappings(metadata.get("ownerReferences"))]),
    }


def _owner(raw: Raw) -> OwnerRef:
    return OwnerRef(
        api_version=name(raw.get("apiVersion")),
        kind=name(raw.get("kind")),
        name=name(raw.get("name")),
        uid=name(raw.get("uid")),
        controller=raw.get("controller") is True,
    )


def flags_in(annotations: Raw) -> dict[str, bool]:
    """The controller's annotations, without those set to "false". A value other than "true" gives False."""
    found = ((flag, annotations.get(key, "false")) for key, flag in _FLAG_ANNOTATIONS.items())
    return {flag: value == "true" for flag, value in found if value != "false"} or EMPTY


def stamps_in(annotations: Raw, stamps: Collection[str]) -> dict[str, str]:
    return {stamp: _shown(annotations[stamp]) for stamp in stamps if stamp in annotations} or EMPTY


def _shown(value: object) -> str:
    """Stamps are displayed, so one that does not look like a version is replaced by its digest."""
    text = value if isinstance(value, str) else name(value)
    if _VERSION_LIKE.fullmatch(text):
        return text
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def writes_in(metadata: Raw, stamps: Collection[str] = ()) -> tuple[ManagedFieldsEntry, ...] | None:
    return tuple([_write(entry, stamps) for entry in mappings(metadata.get("managedFields")) if entry]) or None


def _write(entry: Raw, stamps: Collection[str]) -> ManagedFieldsEntry:
    held = mapping(entry.get("fieldsV1"))
    data, spec = mapping(held.get("f:data")), mapping(held.get("f:spec"))
    metadata = mapping(held.get("f:metadata"))
    annotations, status = mapping(metadata.get("f:annotations")), mapping(held.get("f:status"))
    areas = [_AREAS[key] for key in held if key in _AREAS]
    areas += [_METADATA_AREAS[key] for key in metadata if key in _METADATA_AREAS]
    return ManagedFieldsEntry(
        manager=name(entry.get("manager")),
        time=moment(entry.get("time")),
        keys=_field_names({**at(spec, "f:encryptedData"), **at(spec, "f:template", "f:data")} if spec else data),
        string_keys=_field_names(mapping(held.get("f:stringData"))),
        fields=shared(tuple(sorted(areas))),
        made_data="." in data,
        stamps=tuple([stamp for stamp in stamps if f"f:{stamp}" in annotations]) if annotations else (),
        flags=_held_flags(annotations),
        template_flags=_held_flags(at(spec, "f:template", "f:metadata", "f:annotations")),
        applied=entry.get("operation") == "Apply",
        made_status="." in status,
        holds_conditions="f:conditions" in status,
        holds_only_null=spec == _ONLY_NULL,
    )


def _held_flags(held: Raw) -> tuple[str, ...]:
    return tuple([flag for key, flag in _FLAG_ANNOTATIONS.items() if f"f:{key}" in held]) if held else ()


def _field_names(held: Raw) -> tuple[str, ...]:
    return shared(tuple(sorted([name(key[2:]) for key in held if key.startswith("f:")]))) if held else ()

"""Redacts SealedSecrets, their Secrets and the controller's events."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from dashboard.diagnosis.objects.operators.copiers import SOURCE_ANNOTATIONS
from dashboard.diagnosis.objects.snapshot import (
    REENCRYPTED,
    REPAIRED,
    ROLLBACK_ACCEPTED,
    SEALING_KEY_LABEL,
    EventSnapshot,
    ManagedFieldsEntry,
    MistypedField,
    SealedItem,
    SealedSecretSnapshot,
    SecretSnapshot,
    Status,
    Template,
)
from dashboard.kube.redact import fields
from dashboard.kube.redact.fields import (
    EMPTY,
    Raw,
    at,
    mapping,
    mappings,
    moment,
    name,
    names,
    number,
    sequence,
    shared,
)
from dashboard.kube.redact.gitops.delivery import is_prune_disabled, marks_on
from dashboard.kube.redact.metadata import flags_in, stamps_in, writes_in
from dashboard.kube.redact.operators import reloader
from dashboard.kube.redact.operators.copiers import copy_fields
from dashboard.kube.redact.sealed_secret.ciphertext import sealed_item
from dashboard.kube.redact.sealed_secret.exposure import exposed_places
from dashboard.kube.redact.sealed_secret.go_types import mistyped_fields
from dashboard.kube.redact.sealed_secret.messages import parse_failures
from dashboard.kube.redact.sealed_secret.reencrypted import read_reencryption
from dashboard.kube.redact.sealed_secret.spec import (
    DIGEST_STAMP,
    has_resource_version,
    omitted_keys,
    spec_checksum,
    spec_digests,
    template_checksum,
)
from dashboard.kube.redact.sealed_secret.template_data import template_entries

_SUCCESS = "Unsealed"
_REASONS = (_SUCCESS, "ErrUnsealFailed", "ErrUpdateFailed")
_DELIVERY_TIME = timedelta(seconds=2)


class KeptMetadata(NamedTuple):
    """The annotations and labels whose values are kept on a Secret and on a template."""

    stamps: tuple[str, ...]
    labels: tuple[str, ...]

    def of(self, metadata: Raw) -> dict[str, Any]:
        annotations, labels = mapping(metadata.get("annotations")), mapping(metadata.get("labels"))
        if not annotations and not labels:
            return {"flags": EMPTY, "stamps": EMPTY, "labels": EMPTY}
        return {
            "flags": flags_in(annotations),
            "stamps": stamps_in(annotations, self.stamps),
            "annotation_names": names(annotations),
            "label_names": names(labels),
            "prune_disabled": is_prune_disabled(annotations),
            "labels": {label: name(labels[label]) for label in self.labels if label in labels} or EMPTY,
        }


def sealed_secret(common: dict[str, Any], raw: Raw, kept: KeptMetadata) -> SealedSecretSnapshot:
    metadata, spec = mapping(raw.get("metadata")), mapping(raw.get("spec"))
    encrypted = _texts(spec.get("encryptedData"))
    items = tuple([sealed_item(key, text) for key, text in encrypted.items()])
    template = _template(mapping(spec.get("template")), items, encrypted, kept)
    stamp, digests = template.stamps.get(DIGEST_STAMP), spec_digests(raw)
    exposed, writes = exposed_places(raw), writes_in(metadata)
    mistyped = mistyped_fields(raw)
    guessable = not any(item.digest for item in items) and bool(items or template.data or exposed)
    return SealedSecretSnapshot(
        **common,
        generation=number(metadata.get("generation")) or 1,
        flags=flags_in(mapping(metadata.get("annotations"))),
        labels=fields.labels(metadata.get("labels")),
        copier_annotations=tuple(sorted(SOURCE_ANNOTATIONS.keys() & mapping(metadata.get("annotations")))),
        marks=marks_on(metadata),
        items=items,
        deprecated_data=isinstance(spec.get("data"), str),
        template=template,
        digest_is_current=None if stamp is None else stamp == digests[0],
        spec_digests=() if guessable else digests,
        spec_checksum="" if guessable else spec_checksum(raw, digests[0]),
        status=_status(mapping(raw.get("status")), writes or ()),
        managed_fields=writes,
        exposed=exposed,
        unreadable=_shape_error(raw, mistyped),
        mistyped=mistyped,
        rollback_accepted_at=moment(at(metadata, "annotations").get(ROLLBACK_ACCEPTED)),
    )


def _texts(value: object) -> dict[str, str]:
    return {name(key): text for key, text in sorted(mapping(value).items()) if isinstance(text, str)}


def _template(raw: Raw, items: tuple[SealedItem, ...], encrypted: dict[str, str], kept: KeptMetadata) -> Template:
    metadata = mapping(raw.get("metadata"))
    data = _texts(raw.get("data"))
    return Template(
        **kept.of(metadata),
        namespace=name(metadata.get("namespace")),
        name=name(metadata.get("name")),
        type=name(raw.get("type")) or "Opaque",
        immutable=value if isinstance(value := raw.get("immutable"), bool) else None,
        data=template_entries(data, items, encrypted) if data else (),
        omitted=omitted_keys(raw),
        has_resource_version=has_resource_version(raw),
        repaired=stamps_in(mapping(metadata.get("annotations")), (REPAIRED,)).get(REPAIRED, ""),
        reencrypted=read_reencryption(at(metadata, "annotations").get(REENCRYPTED)),
        checksum=template_checksum(metadata, data),
    )


def _shape_error(raw: Raw, mistyped: tuple[MistypedField, ...]) -> str:
    if not isinstance(raw.get("spec"), dict):
        return "spec is missing or not a map"
    return next((str(field) for field in mistyped if field.path.startswith("spec")), "")


def _clock_error(stated: datetime | None, stored: datetime | None) -> timedelta:
    """How far the controller's clock is ahead, from the time it `stated` and the time the API server `stored` that."""
    if stated is None or stored is None or timedelta() <= stored - stated <= _DELIVERY_TIME:
        return timedelta()
    return stated - stored


def _corrected(stated: datetime | None, last_stated: datetime | None, error: timedelta) -> datetime | None:
    # Counting back from the last time, by at most 100 years, keeps an absurd timestamp from overflowing.
    if stated is None or last_stated is None or not error:
        return stated
    return last_stated - error - min(max(last_stated - stated, timedelta()), timedelta(days=36500))


def _status(raw: Raw, writes: tuple[ManagedFieldsEntry, ...]) -> Status | None:
    observed = number(raw.get("observedGeneration"))
    condition = next((entry for entry in mappings(raw.get("conditions")) if entry.get("type") == "Synced"), None)
    if condition is None:
        return Status(observed_generation=observed) if observed else None
    synced = {"True": True, "False": False}.get(str(condition.get("status")))
    updated = moment(condition.get("lastUpdateTime"))
    stored = min((write.time for write in writes if write.holds_conditions and write.time), default=None)
    error = _clock_error(updated, stored)
    return Status(
        synced=synced,
        observed_generation=observed,
        updated_at=_corrected(updated, updated, error),
        transitioned_at=_corrected(moment(condition.get("lastTransitionTime")), updated, error),
        failures=parse_failures(condition.get("message")) if synced is False else (),
    )


def whole_secret(common: dict[str, Any], raw: Raw, kept: KeptMetadata) -> SecretSnapshot:
    """Redacts a Secret from a file, where its data may be present or may have been removed."""
    type_ = name(raw.get("type")) or None
    keys = names({**mapping(raw.get("data")), **mapping(raw.get("stringData"))})
    return secret(
        common,
        mapping(raw.get("metadata")),
        kept,
        type_=type_,
        key_count=len(keys) or None,
        keys=keys or None,
        immutable=raw.get("immutable") is True if type_ or keys else None,
    )


def secret(
    common: dict[str, Any],
    metadata: Raw,
    kept: KeptMetadata,
    *,
    type_: str | None,
    key_count: int | None,
    keys: tuple[str, ...] | None = None,
    immutable: bool | None = None,
) -> SecretSnapshot:
    writes = writes_in(metadata, kept.stamps)
    return SecretSnapshot(
        **common,
        **kept.of(metadata),
        **copy_fields(metadata),
        **reloader.secret_fields(metadata),
        type=type_,
        keys=keys or _written_keys(writes, key_count),
        key_count=key_count,
        immutable=immutable,
        finalizers=tuple(map(name, sequence(metadata.get("finalizers")))),
        sealing_key=at(metadata, "labels").get(SEALING_KEY_LABEL) == "active",
        marks=marks_on(metadata, "/Secret"),
        managed_fields=writes,
    )


def _written_keys(writes: tuple[ManagedFieldsEntry, ...] | None, key_count: int | None) -> tuple[str, ...] | None:
    if key_count == 0:
        return ()
    if writes is None:
        return None
    keys = {key for write in writes for key in write.keys}
    # A key stays under stringData after someone has removed it from the data, so the count decides.
    with_applied = keys.union(*[write.string_keys for write in writes])
    return shared(tuple(sorted(with_applied if key_count in (None, len(with_applied)) else keys)))


def event(common: dict[str, Any], raw: Raw) -> EventSnapshot | None:
    """Reads both the core and the events.k8s.io form. Returns None unless it is the controller's."""
    subject = mapping(raw.get("involvedObject") or raw.get("regarding"))
    reason = raw.get("reason")
    if subject.get("kind") != "SealedSecret" or reason not in _REASONS:
        return None
    series = mapping(raw.get("series"))
    first = moment(raw.get("firstTimestamp") or raw.get("deprecatedFirstTimestamp") or raw.get("eventTime"))
    later = (raw.get("lastTimestamp"), raw.get("deprecatedLastTimestamp"), series.get("lastObservedTime"))
    last = max(filter(None, map(moment, (*later, raw.get("eventTime")))), default=first)
    entries = mappings(at(raw, "metadata").get("managedFields"))
    writer = next((entry for entry in entries if "f:reason" in at(entry, "fieldsV1")), {})
    error = _clock_error(last, moment(writer.get("time")))
    return EventSnapshot(
        **common,
        subject_name=name(subject.get("name")),
        subject_uid=name(subject.get("uid")),
        subject_is_cluster_scoped=common["namespace"] == "default" and not subject.get("namespace"),
        reason=name(reason),
        count=number(series.get("count") or raw.get("count") or raw.get("deprecatedCount")) or 1,
        manager=name(writer.get("manager")),
        first_at=_corrected(first, last, error),
        last_at=_corrected(last, last, error),
        failures=() if reason == _SUCCESS else parse_failures(raw.get("message") or raw.get("note")),
    )

"""Works out when each key of a Secret last got a new value, to tell whether a running Pod still has the old one.

A container reads environment variables and subPath mounts only when it starts. Kubernetes keeps no time for each key,
and the time of a managedFields entry also moves when only a label or a stamp changes. Sealboard never reads values
either. So each key gets a *value id*, which changes whenever the value may have: a digest of the ciphertext or the
template that the value comes from, or one of the markers below. A write counts only for keys whose id changed.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from zlib import crc32

from msgspec.structs import replace

from dashboard.diagnosis.evidence.memory import Edit, Immutability, KeyChange
from dashboard.diagnosis.evidence.unseal import NEVER, UnsealEvidence, latest
from dashboard.diagnosis.objects.snapshot import SEALBOARD_MANAGER, SealedSecretSnapshot, SecretSnapshot
from dashboard.diagnosis.predict import with_immutability

_EDITED = "edited"  # followed by the time of the edit
_LACKING = f"{_EDITED} out"  # a sealed key that the Secret does not have
_NOT_SEALED = "not sealed"  # a key that someone else added
_REMOVED = "removed"  # a key that is no longer sealed, and no longer in the Secret
_MAX_PERIODS = 5
_MAX_REMOVED = 20
_STATUS_SKEW = timedelta(seconds=5)  # the controller writes the Secret before the status, but by another clock


def key_changes(evidence: UnsealEvidence, edits: Iterable[Edit], now: datetime) -> dict[str, KeyChange]:
    """Returns the last change of each key, by updating the remembered changes with what the Secret shows now."""
    secret, known = evidence.secret, evidence.memory.changes
    if secret is None:
        return known
    watched = _saw_every_write(evidence, secret)
    edited = {}
    for key in _lacking_keys(evidence.sealed, secret):
        edited[key] = _edited(known.get(key), _LACKING, None, now if watched else None)
    for edit in edits:
        at = edit.at or edit.seen_at
        edited |= {key: _edited(known.get(key), f"{_EDITED} {at}", at, at if watched else None) for key in edit.keys}
    if known and not evidence.ok:
        return known | edited  # without a successful unseal, the Secret still has the earlier sealed values

    written, value_ids = _write_times(evidence), _value_ids(evidence.sealed, evidence.written_at)
    if known:
        sealed = {key: change for key, change in known.items() if change.value_id != _NOT_SEALED}
        changes = {
            key: _change_since(evidence, sealed.get(key), *each, written.get(key)) for key, each in value_ids.items()
        }
        repaired_at = _unseen_repair_at(evidence, secret, watched)
    else:
        changes = {
            key: _change_without_memory(evidence, key, *value_id, written.get(key))
            for key, value_id in value_ids.items()
        }
        repaired_at = _marked_repair_at(evidence)
    if repaired_at:  # an unseal overwrote an edit that was never seen, so any key may have changed then
        changes = {
            key: replace(change, at=repaired_at, certain=False) if (change.at or NEVER) < repaired_at else change
            for key, change in changes.items()
        }
    return _keys_not_sealed(evidence, secret, watched, now) | changes | edited


def is_removed(change: KeyChange) -> bool:
    return change.value_id == _REMOVED


def has_other_value(change: KeyChange, read_at: datetime) -> bool:
    """Whether a container that read the key at that time may have a different value from the current one."""
    if change.at is None or read_at >= change.at:
        return False
    return _is_edited(change) or not any(since <= read_at < until for since, until in change.unedited)


def immutability(evidence: UnsealEvidence) -> Immutability:
    """Tracks when an immutable Secret was replaced. The kubelet does not watch those, so even volumes go stale."""
    secret, memory = evidence.secret, evidence.memory
    known, log = memory.immutability, memory.edit_log
    if secret is None or secret.uid == known.secret_uid:
        return known
    immutable = with_immutability(secret, evidence.sealed, evidence.failures).immutable
    if immutable is None:
        immutable = evidence.sealed.template.immutable
    # If Sealboard never saw the previous Secret, it assumes that one was immutable if this one is.
    saw_predecessor = log.written_at is not None and log.secret_uid != secret.uid
    follows_immutable = bool(known.secret_uid) or (immutable and not saw_predecessor)
    return Immutability(
        secret_uid=secret.uid if immutable else "",
        replaced_at=secret.created_at if follows_immutable else known.replaced_at,
    )


def _keys_not_sealed(
    evidence: UnsealEvidence, secret: SecretSnapshot, watched: bool, now: datetime
) -> dict[str, KeyChange]:
    """Tracks the keys that are not sealed, or no longer. A Pod that used envFrom keeps a key after its removal."""
    known, sealed_keys, written_at = evidence.memory.changes, evidence.sealed.data_keys, evidence.written_at
    if not _names_every_key(secret):
        return {}
    added_at = _write_times(evidence) if watched else {}
    # A write that only removes keys does not move its manager's time.
    reported_at = min(evidence.outcome.at, now) if evidence.outcome and evidence.outcome.at else None
    unsealed_at = latest((written_at, evidence.spec_at, reported_at))
    held, removed = {}, {}
    for key in set(secret.keys or ()) - sealed_keys:
        if key in known and not is_removed(known[key]):
            held[key] = known[key]
        else:
            held[key] = KeyChange(value_id=_NOT_SEALED, unedited=((NEVER, added_at[key]),) if key in added_at else ())
    for key in known.keys() - held.keys() - sealed_keys:
        change = known[key]
        if is_removed(change):
            removed[key] = change
        elif change.value_id == _NOT_SEALED:
            seen_at = latest(until for _, until in change.unedited) or evidence.memory.edit_log.written_at
            if unsealed_at and seen_at and unsealed_at > seen_at:
                removed[key] = replace(change, value_id=_REMOVED, at=unsealed_at, certain=True)
            elif watched:  # it was removed by hand, or by a restart of the controller
                removed[key] = replace(change, value_id=_REMOVED, at=now)
        elif change.at:  # without a time, the Secret never had the key
            removed[key] = KeyChange(value_id=_REMOVED, at=unsealed_at, certain=not _is_edited(change))
    newest = sorted(removed, key=lambda key: (removed[key].at or NEVER, key))[-_MAX_REMOVED:]
    return dict(sorted(held.items())) | {key: removed[key] for key in newest}


def _write_times(evidence: UnsealEvidence) -> dict[str, datetime]:
    written: dict[str, datetime] = {}
    held = {key for entry in evidence.controller_entries for key in entry.keys}
    for entry in evidence.secret_entries:
        for key in entry.all_keys:
            # A manager that shares a key with the controller applied an equal value, which is no change.
            if entry.time and (entry.manager in evidence.managers or key not in held):
                written[key] = max(written.get(key, NEVER), entry.time)
    return written


def _value_ids(sealed: SealedSecretSnapshot, written_at: datetime | None) -> dict[str, tuple[str, int | None]]:
    value_ids = {item.key: (item.digest[-12:], item.value_length) for item in sealed.items}
    for entry in sealed.template.data:
        text = entry.digest or authored_at(sealed)
        parts = (text, [item.digest for item in sealed.items], written_at if entry.random else None)
        value_ids[entry.key] = (f"{crc32(str(parts).encode()):x}", None)
    return value_ids


def authored_at(sealed: SealedSecretSnapshot) -> datetime | None:
    """Returns when the spec was last written by anyone but Sealboard's actions."""
    return latest(w.time for w in sealed.managed_fields or () if "spec" in w.fields and w.manager != SEALBOARD_MANAGER)


def _change_without_memory(
    evidence: UnsealEvidence, key: str, value_id: str, length: int | None, at: datetime | None
) -> KeyChange:
    if at is not None and at == evidence.written_at:
        at = _first_written(evidence, key, at)
    return KeyChange(value_id=value_id, length=length, at=at) if evidence.ok else KeyChange(at=at)


def _first_written(evidence: UnsealEvidence, key: str, at: datetime) -> datetime:
    """Moves `at` back if the controller's last write had another reason than a new value for this key."""
    sealed, secret, status = evidence.sealed, evidence.secret, evidence.status_outcome
    template = next((each for each in sealed.template.data if each.key == key), None)
    if not secret or not evidence.ok or (template and template.random):
        return at
    if status and status.ok and status.at and status.at < at <= (secret.created_at or NEVER):
        at = status.at  # the controller only recreated a deleted Secret
    entries = [entry for entry in evidence.sealed_entries if "spec" in entry.fields]
    sealed_at = latest(entry.time for entry in entries if key in entry.keys or (template and entry.keys))
    if sealed_at and any(sealed_at < (entry.time or NEVER) <= at for entry in entries):
        # Another manager has since changed another part of the spec, as a resync does. The value dates from when it was
        # sealed, unless that change ended a failure, which the condition's transition time shows.
        at = min(at, max(sealed_at, (sealed.status and sealed.status.transitioned_at) or NEVER))
    return at


def _change_since(
    evidence: UnsealEvidence, known: KeyChange | None, value_id: str, length: int | None, at: datetime | None
) -> KeyChange:
    generation = evidence.sealed.generation
    if known is None:
        return KeyChange(value_id=value_id, length=length, at=at, pending_generation=None if at else generation)
    if _is_edited(known):
        return _reverted(evidence, known, value_id, length)
    if known.value_id == value_id and known.pending_generation != generation:
        return known
    if at is None or at < (evidence.spec_at or NEVER):
        # Either the same value was sealed again, or the update of the Secret has not arrived yet.
        return replace(known, value_id=value_id, pending_generation=generation)
    certain = None not in (known.length, length) and known.length != length
    return KeyChange(value_id=value_id, length=length, at=at, certain=certain)


def _is_edited(change: KeyChange) -> bool:
    return change.value_id.startswith(_EDITED)


def _saw_every_write(evidence: UnsealEvidence, secret: SecretSnapshot) -> bool:
    log, history = evidence.memory.edit_log, secret.history
    continues = secret.version == log.version or (history is not None and history.since <= log.version)
    return secret.uid == log.secret_uid and continues and log.doubt is None


def _names_every_key(secret: SecretSnapshot) -> bool:
    return secret.keys is not None and (secret.key_count or 0) <= len(secret.keys)


def _lacking_keys(sealed: SealedSecretSnapshot, secret: SecretSnapshot) -> list[str]:
    return sorted(sealed.data_keys.difference(secret.keys or ())) if _names_every_key(secret) else []


def _edited(known: KeyChange | None, value_id: str, at: datetime | None, began_at: datetime | None) -> KeyChange:
    """Marks a key as edited. `began_at`, the edit's start, is given only if no earlier edit can have been missed."""
    if known is None:
        return KeyChange(value_id=value_id, at=at)
    if _is_edited(known):
        return replace(known, value_id=value_id, at=latest((at, known.at)))
    periods = (*known.unedited, (known.at, began_at)) if known.at and began_at else known.unedited
    return KeyChange(
        value_id=value_id, at=at or known.at, sealed_value_id=known.value_id, unedited=periods[-_MAX_PERIODS:]
    )


def _reverted(evidence: UnsealEvidence, known: KeyChange, value_id: str, length: int | None) -> KeyChange:
    at = evidence.written_at
    if evidence.outcome and (at or NEVER) <= (known.at or NEVER):
        at = latest((evidence.outcome.at, known.at))  # the status has arrived before the Secret's update
    unedited = known.unedited if known.sealed_value_id == value_id else ()
    return KeyChange(value_id=value_id, length=length, at=at, unedited=unedited)


def _unseen_repair_at(evidence: UnsealEvidence, secret: SecretSnapshot, watched: bool) -> datetime | None:
    """Returns when the controller overwrote an edit that Sealboard never saw, if it did."""
    before, written_at, status = evidence.memory.edit_log.written_at, evidence.written_at, evidence.status_outcome
    if watched or before is None or written_at is None or written_at <= before:
        return None
    # With no new spec, the controller changes an existing Secret only to undo what someone else did.
    is_update = written_at > (secret.created_at or NEVER) and not evidence.drifted_stamps
    if is_update and status and status.at and written_at - status.at > _STATUS_SKEW:
        return written_at
    marked_at = _marked_repair_at(evidence)
    return marked_at if marked_at and marked_at > before else None


def _marked_repair_at(evidence: UnsealEvidence) -> datetime | None:
    """Returns when a resync last overwrote an edit, according to the template's `sealboard/repaired` annotation."""
    sealed, written_at, status = evidence.sealed, evidence.written_at, evidence.status_outcome
    mark = sealed.template.repaired
    if not mark or written_at is None:
        return None
    if mark.isdecimal():
        asked_at = latest(entry.time for entry in sealed.managed_fields or () if entry.manager == SEALBOARD_MANAGER)
    else:
        asked_at = _time_in(mark)
    if asked_at and asked_at > written_at:
        return None  # the controller has not acted on it
    if mark == str(evidence.generation) and evidence.ok:
        # The controller may have got to it much later. It writes the status straight after the Secret.
        return latest((asked_at, min(written_at, (status and status.at) or written_at)))
    return asked_at


def _time_in(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else None

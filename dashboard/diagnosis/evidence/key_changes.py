"""When each key of a Secret last got a new value, which tells whether a Pod has an old one.

Values are never read. A key's *recipe* stands in for its value: a digest of what it is made from, or a note of an edit.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from zlib import crc32

from msgspec.structs import replace

from dashboard.diagnosis.evidence.memory import Edit, Immutability, KeyChange
from dashboard.diagnosis.evidence.unseal import NEVER, UnsealEvidence, latest
from dashboard.diagnosis.objects.snapshot import SEALBOARD_MANAGER, SealedSecretSnapshot, SecretSnapshot
from dashboard.diagnosis.predict import with_immutability

_EDITED = "edited"
_LACKING = f"{_EDITED} out"  # the recipe of a sealed key that the Secret does not have
_UNSEALED = "not sealed"  # the recipe of a key that someone else added
_REMOVED = "removed"  # the recipe of a key that is neither sealed nor in the Secret any more
_MAX_PERIODS = 5
_MAX_REMOVED = 20
_STATUS_SKEW = timedelta(seconds=5)  # the controller writes the Secret before the status, but by another clock


def key_changes(evidence: UnsealEvidence, edits: Iterable[Edit], now: datetime) -> dict[str, KeyChange]:
    """A manager's time moves with a stamp or a label too, so a write counts only when the recipe changed."""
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
        return known | edited

    written, recipes = _written(evidence, secret), _recipes(evidence.sealed, evidence.written_at)
    if known:
        sealed = {key: change for key, change in known.items() if change.recipe != _UNSEALED}
        changes = {key: _follow(evidence, sealed.get(key), *each, written.get(key)) for key, each in recipes.items()}
        repaired_at = _unseen_repair_at(evidence, secret, watched)
    else:
        changes = {key: _first_sight(evidence, key, *recipe, written.get(key)) for key, recipe in recipes.items()}
        repaired_at = _marked_repair_at(evidence)
    if repaired_at:  # it is not known which keys held another value, or since when
        changes = {
            key: replace(change, at=repaired_at, certain=False) if (change.at or NEVER) < repaired_at else change
            for key, change in changes.items()
        }
    return _other_keys(evidence, secret, watched, now) | changes | edited


def is_removed(change: KeyChange) -> bool:
    return change.recipe == _REMOVED


def has_other_value(change: KeyChange, read_at: datetime) -> bool:
    """Whether something that read the key at that time may have got another value than the key has now."""
    if change.at is None or read_at >= change.at:
        return False
    return _is_edited(change) or not any(since <= read_at < until for since, until in change.unedited)


def immutability(evidence: UnsealEvidence) -> Immutability:
    secret, memory = evidence.secret, evidence.memory
    known, log = memory.immutability, memory.edit_log
    if secret is None or secret.uid == known.secret_uid:
        return known
    immutable = with_immutability(secret, evidence.sealed, evidence.failures).immutable
    if immutable is None:
        immutable = evidence.sealed.template.immutable
    # If Sealboard never saw the Secret before this one, that was probably as immutable as this one is.
    saw_predecessor = log.written_at is not None and log.secret_uid != secret.uid
    follows_immutable = bool(known.secret_uid) or (immutable and not saw_predecessor)
    return Immutability(
        secret_uid=secret.uid if immutable else "",
        replaced_at=secret.created_at if follows_immutable else known.replaced_at,
    )


def _other_keys(evidence: UnsealEvidence, secret: SecretSnapshot, watched: bool, now: datetime) -> dict[str, KeyChange]:
    """Keys that are not sealed, or no longer. A Pod that took the whole Secret keeps them once they are removed."""
    known, sealed_keys, written_at = evidence.memory.changes, evidence.sealed.data_keys, evidence.written_at
    if not _names_every_key(secret):
        return {}
    added_at = _written(evidence, secret) if watched else {}
    # A write that only removes keys does not move its manager's time.
    reported_at = min(evidence.outcome.at, now) if evidence.outcome and evidence.outcome.at else None
    unsealed_at = latest((written_at, evidence.spec_at, reported_at))
    held, removed = {}, {}
    for key in set(secret.keys or ()) - sealed_keys:
        if key in known and not is_removed(known[key]):
            held[key] = known[key]
        else:
            held[key] = KeyChange(recipe=_UNSEALED, unedited=((NEVER, added_at[key]),) if key in added_at else ())
    for key in known.keys() - held.keys() - sealed_keys:
        change = known[key]
        if is_removed(change):
            removed[key] = change
        elif change.recipe == _UNSEALED:
            seen_at = latest(until for _, until in change.unedited) or evidence.memory.edit_log.written_at
            if unsealed_at and seen_at and unsealed_at > seen_at:
                removed[key] = replace(change, recipe=_REMOVED, at=unsealed_at, certain=True)
            elif watched:  # by hand, or by a restart of the controller
                removed[key] = replace(change, recipe=_REMOVED, at=now)
        elif change.at:  # otherwise the Secret never had it
            removed[key] = KeyChange(recipe=_REMOVED, at=unsealed_at, certain=not _is_edited(change))
    newest = sorted(removed, key=lambda key: (removed[key].at or NEVER, key))[-_MAX_REMOVED:]
    return dict(sorted(held.items())) | {key: removed[key] for key in newest}


def _written(evidence: UnsealEvidence, secret: SecretSnapshot) -> dict[str, datetime]:
    written: dict[str, datetime] = {}
    held = {key for write in evidence.controller_entries for key in write.keys}
    for write in secret.managed_fields or ():
        for key in (*write.keys, *write.string_keys):
            # Whoever shares a key with the controller applied an equal value.
            if write.time and (write.manager in evidence.managers or key not in held):
                written[key] = max(written.get(key, NEVER), write.time)
    return written


def _recipes(sealed: SealedSecretSnapshot, written_at: datetime | None) -> dict[str, tuple[str, int | None]]:
    recipes = {item.key: (item.digest[-12:], item.value_length) for item in sealed.items}
    for entry in sealed.template.data:
        text = entry.digest or authored_at(sealed)
        parts = (text, [item.digest for item in sealed.items], written_at if entry.random else None)
        recipes[entry.key] = (f"{crc32(str(parts).encode()):x}", None)
    return recipes


def authored_at(sealed: SealedSecretSnapshot) -> datetime | None:
    return latest(w.time for w in sealed.managed_fields or () if "spec" in w.fields and w.manager != SEALBOARD_MANAGER)


def _first_sight(evidence: UnsealEvidence, key: str, recipe: str, length: int | None, at: datetime | None) -> KeyChange:
    if at is not None and at == evidence.written_at:
        at = _first_written(evidence, key, at)
    return KeyChange(recipe=recipe, length=length, at=at) if evidence.ok else KeyChange(at=at)


def _first_written(evidence: UnsealEvidence, key: str, at: datetime) -> datetime:
    """Looks past a last write by the controller that had another reason than a new value for the key."""
    sealed, secret, word = evidence.sealed, evidence.secret, evidence.status_outcome
    entry = next((entry for entry in sealed.template.data if entry.key == key), None)
    if not secret or not evidence.ok or (entry and entry.random):
        return at
    if word and word.ok and word.at and word.at < at <= (secret.created_at or NEVER):
        at = word.at  # it made a deleted Secret again
    writes = [write for write in sealed.managed_fields or () if "spec" in write.fields]
    sealed_at = latest(write.time for write in writes if key in write.keys or (entry and write.keys))
    if sealed_at and any(sealed_at < (write.time or NEVER) <= at for write in writes):
        # Someone else changed another part of the spec since, as a resync does. That may have ended a failure.
        at = min(at, max(sealed_at, (sealed.status and sealed.status.transitioned_at) or NEVER))
    return at


def _follow(
    evidence: UnsealEvidence, known: KeyChange | None, recipe: str, length: int | None, at: datetime | None
) -> KeyChange:
    generation = evidence.sealed.generation
    if known is None:
        return KeyChange(recipe=recipe, length=length, at=at, awaited=None if at else generation)
    if _is_edited(known):
        return _reverted(evidence, known, recipe, length)
    if known.recipe == recipe and known.awaited != generation:
        return known
    if at is None or at < (evidence.spec_at or NEVER):
        # Sealed anew with the same value, or the Secret's update has not been seen yet.
        return replace(known, recipe=recipe, awaited=generation)
    certain = None not in (known.length, length) and known.length != length
    return KeyChange(recipe=recipe, length=length, at=at, certain=certain)


def _is_edited(change: KeyChange) -> bool:
    return change.recipe.startswith(_EDITED)


def _saw_every_write(evidence: UnsealEvidence, secret: SecretSnapshot) -> bool:
    log, history = evidence.memory.edit_log, secret.history
    continues = secret.version == log.version or (history is not None and history.since <= log.version)
    return secret.uid == log.secret_uid and continues and log.doubt is None


def _names_every_key(secret: SecretSnapshot) -> bool:
    return secret.keys is not None and (secret.key_count or 0) <= len(secret.keys)


def _lacking_keys(sealed: SealedSecretSnapshot, secret: SecretSnapshot) -> list[str]:
    return sorted(sealed.data_keys.difference(secret.keys or ())) if _names_every_key(secret) else []


def _edited(known: KeyChange | None, recipe: str, at: datetime | None, began_at: datetime | None) -> KeyChange:
    """`began_at` is given only where no earlier edit can have gone unseen."""
    if known is None:
        return KeyChange(recipe=recipe, at=at)
    if _is_edited(known):
        return replace(known, recipe=recipe, at=latest((at, known.at)))
    periods = (*known.unedited, (known.at, began_at)) if known.at and began_at else known.unedited
    return KeyChange(recipe=recipe, at=at or known.at, sealed_recipe=known.recipe, unedited=periods[-_MAX_PERIODS:])


def _reverted(evidence: UnsealEvidence, known: KeyChange, recipe: str, length: int | None) -> KeyChange:
    at = evidence.written_at
    if evidence.outcome and (at or NEVER) <= (known.at or NEVER):
        at = latest((evidence.outcome.at, known.at))  # the status has arrived before the Secret's update
    unedited = known.unedited if known.sealed_recipe == recipe else ()
    return KeyChange(recipe=recipe, length=length, at=at, unedited=unedited)


def _unseen_repair_at(evidence: UnsealEvidence, secret: SecretSnapshot, watched: bool) -> datetime | None:
    """When the controller overwrote an edit that the server never saw."""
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
    """When a repair last overwrote other data, by the mark that it left in the template."""
    sealed, written_at, status = evidence.sealed, evidence.written_at, evidence.status_outcome
    mark = sealed.template.repaired
    if not mark or written_at is None:
        return None
    if mark.isdecimal():
        asked_at = latest(write.time for write in sealed.managed_fields or () if write.manager == SEALBOARD_MANAGER)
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

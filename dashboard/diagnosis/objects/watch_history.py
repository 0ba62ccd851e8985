"""Records each write that a watch delivers, in order, which a list cannot show.

managedFields hold only the latest state, so a later write can hide an earlier one. Comparing each version of a Secret
with the one before it shows who wrote, and which keys may have changed. evidence/edits.py reads the result.
"""

from msgspec.structs import replace

from dashboard.diagnosis.objects.snapshot import (
    ManagedFieldsEntry,
    SealedSecretSnapshot,
    SecretSnapshot,
    Snapshot,
    WatchedWrite,
    WatchHistory,
)

MAX_WRITES = 32  # far more than arrive between two diagnoses


def after_watch_event(previous: Snapshot | None, current: Snapshot) -> Snapshot:
    """Adds to `current` what has changed since `previous`, the watch's preceding version, or None for a new object."""
    if previous and previous.uid != current.uid:
        previous = None
    if isinstance(current, SecretSnapshot):
        return replace(current, history=_extended(previous if isinstance(previous, SecretSnapshot) else None, current))
    if isinstance(current, SealedSecretSnapshot) and not _has_same_spec(previous, current):
        return replace(current, spec_version=current.version, spec_generation=current.generation)
    return after_direct_read(previous, current)


def after_direct_read(watched: Snapshot | None, read: Snapshot) -> Snapshot:
    """Copies the history that the watch has collected so far to a version that was read directly."""
    if isinstance(read, SecretSnapshot) and isinstance(watched, SecretSnapshot) and watched.uid == read.uid:
        return replace(read, history=watched.history or WatchHistory(since=watched.version, through=watched.version))
    if (
        isinstance(read, SealedSecretSnapshot)
        and isinstance(watched, SealedSecretSnapshot)
        and _has_same_spec(watched, read)
    ):
        return replace(read, spec_version=watched.spec_version, spec_generation=watched.spec_generation)
    return read


def _has_same_spec(previous: Snapshot | None, current: SealedSecretSnapshot) -> bool:
    if not isinstance(previous, SealedSecretSnapshot) or previous.uid != current.uid:
        return False
    is_reapplied = bool(current.spec_checksum) and previous.spec_checksum == current.spec_checksum
    return current.generation == previous.generation or (current.generation == previous.generation + 1 and is_reapplied)


def _extended(previous: SecretSnapshot | None, current: SecretSnapshot) -> WatchHistory:
    known = (previous.history or WatchHistory(since=previous.version)) if previous else WatchHistory(from_creation=True)
    writes = (*known.writes, *_writes_between(previous, current))
    if len(writes) > MAX_WRITES:
        return WatchHistory(since=writes[-MAX_WRITES - 1].version, through=current.version, writes=writes[-MAX_WRITES:])
    return replace(known, through=current.version, writes=writes)


def _writes_between(previous: SecretSnapshot | None, current: SecretSnapshot) -> list[WatchedWrite]:
    """Returns the write between two versions. If the entries do not show its manager, returns one per candidate."""
    if not current.managed_fields:
        return [WatchedWrite(version=current.version)]
    earlier = {(entry.manager, entry.applied): entry for entry in (previous.managed_fields or () if previous else ())}
    newest = max((entry.time for entry in earlier.values() if entry.time), default=None)
    # The API server gives the current time to whoever changes a value, so an older entry is not this write's.
    recent = [entry for entry in current.managed_fields if entry.time and (newest is None or entry.time >= newest)]
    restamped = previous is not None and previous.stamps != current.stamps
    changed = [
        entry
        for entry in recent
        if not entry.is_merged
        and (_has_grown(earlier.get((entry.manager, entry.applied)), entry) or (restamped and entry.stamps))
    ]
    # No entry changes if a manager rewrites its own keys within one second, or if the API server merges the write
    # straight into `ancient-changes`. Then every recent entry is a candidate.
    return [
        WatchedWrite(version=current.version, entry=entry, keys=_keys_held_alone(entry, current), guessed=not changed)
        for entry in changed or recent
    ]


def _has_grown(before: ManagedFieldsEntry | None, entry: ManagedFieldsEntry) -> bool:
    """Whether its manager has written. Others can take fields from an entry, but cannot add any or move its time."""
    if before is None or before.time != entry.time:
        return True
    parts = zip(
        (entry.keys, entry.string_keys, entry.fields), (before.keys, before.string_keys, before.fields), strict=True
    )
    return any(set(now) - set(then) for now, then in parts)


def _keys_held_alone(entry: ManagedFieldsEntry, secret: SecretSnapshot) -> tuple[str, ...]:
    """Returns the keys that it may have changed: those that no other entry shares, and all under stringData."""
    shared = {key for other in secret.managed_fields or () if other is not entry for key in other.keys}
    return tuple(sorted({*entry.keys} - shared | {*entry.string_keys}))

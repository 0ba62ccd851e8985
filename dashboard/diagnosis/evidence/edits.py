"""Works out whether anyone but the controller has written the Secret's data since the last unseal.

The controller does not react to such an edit, and the status stays `Synced`. Sealboard never reads values, so it goes
by managedFields: a client that changes a key's value becomes the owner of that key. But a later write can erase the
entry without restoring the value. So there are two sources. The watch shows every write in order
(objects/watch_history.py). For writes that it did not deliver, the current entries are compared with the unseal's time.

An edit is remembered until the controller writes the Secret again, or unseals and finds nothing to change. If an edit
can be neither shown nor ruled out, the result is a `Doubt`, reported as unchecked. See "Drift" in docs/states.md.
"""

from datetime import datetime, timedelta
from zlib import crc32

from msgspec.structs import replace

from dashboard.diagnosis.cluster.controllers import is_person
from dashboard.diagnosis.evidence.memory import Doubt, DoubtCause, Edit, EditLog
from dashboard.diagnosis.evidence.unseal import NEVER, UNSEALED, UnsealEvidence, latest
from dashboard.diagnosis.objects.snapshot import (
    GENERATION_STAMP,
    ManagedFieldsEntry,
    SecretSnapshot,
    WatchedWrite,
    WatchHistory,
)

# The status and Events are written just after the unseal, so an edit up to a second before them may still follow it.
_REPORT_ROUNDING = timedelta(seconds=1)
# A status or Event this soon after the controller's write reports that write, and does not show a second unseal.
_REPORT_DELAY = timedelta(seconds=5)
_WATCH_DELAY = timedelta(minutes=10)  # more than the API server keeps for a watch to resume from
_MAX_REVERTED = 10


def track_edits(evidence: UnsealEvidence, now: datetime) -> tuple[EditLog, Doubt | None]:
    """Returns the log to remember, and the doubt to report."""
    log, secret = evidence.memory.edit_log, evidence.secret
    if secret is None:
        return log if evidence.secret_gap else _without_secret(log), None
    return _EditTracker(evidence, secret, now).result()


def _without_secret(log: EditLog) -> EditLog:
    return EditLog(version=log.version, written_at=log.written_at, reverted=log.reverted)


class _EditTracker:
    """Brings the remembered log, `previous`, up to date. `edits`, `doubt`, `written_at` and `reverted` change."""

    def __init__(self, evidence: UnsealEvidence, secret: SecretSnapshot, now: datetime) -> None:
        self.evidence, self.secret, self.now = evidence, secret, now
        remembered = evidence.memory.edit_log
        self.is_new_secret = remembered.secret_uid != secret.uid
        self.previous = _without_secret(remembered) if self.is_new_secret else remembered
        self.edits, self.doubt = list(self.previous.edits), self.previous.doubt
        self.written_at, self.reverted = self.previous.written_at, self.previous.reverted
        self.other_entries = [entry for entry in evidence.secret_entries if not evidence.is_by_controller(entry)]
        self.newest_entry_at = latest(entry.time for entry in evidence.secret_entries)

    def result(self) -> tuple[EditLog, Doubt | None]:
        secret = self.secret
        history = secret.history or WatchHistory(since=secret.version, through=secret.version)
        is_ahead_of_watch = history.through != secret.version  # a direct read returned a version not yet watched

        # 1. Record the writes that the watch delivered.
        saw_every_write = self._replay_watch(history)
        watch_is_complete = saw_every_write and not is_ahead_of_watch

        # 2. Infer edits from managedFields if the watch missed a write, or has delivered nothing new.
        if not watch_is_complete or history.through == self.previous.version:
            self._infer_edits(watch_is_complete)
        if not self.edits and (self.is_new_secret or not saw_every_write) and self._was_recreated_by_other():
            self._add(Edit(keys=tuple(sorted(self.evidence.sealed.data_keys)), at=secret.created_at))
        if not saw_every_write:
            self.doubt = self._doubt_from_missed_writes() or self._inferred_doubt() or self.doubt

        # 3. Forget whatever a later unseal has overwritten.
        self._mark_undone([edit for edit in self.edits if self._is_undone(edit)])
        if self.doubt and self._was_unsealed_after(self.doubt.at, self.doubt.version):
            self.doubt = None

        # 4. Two doubts are reported but not remembered, since each holds only for this version of the Secret.
        doubt = self.doubt
        if not secret.managed_fields:
            doubt = Doubt(cause=DoubtCause.UNTRACKED)
        elif is_ahead_of_watch and saw_every_write:
            doubt = doubt or self._inferred_doubt()  # the watch is about to settle it
        remembered = EditLog(
            secret_uid=secret.uid,
            version=history.through,
            written_at=self.written_at if is_ahead_of_watch else latest((self.written_at, self.evidence.written_at)),
            edits=tuple(sorted(self.edits, key=lambda edit: (edit.at or NEVER, edit.manager))),
            doubt=self.doubt,
            known_entries=tuple(sorted(_checksum(entry) for entry in self.other_entries if entry.all_keys)),
            reverted=self.reverted,
        )
        return remembered, doubt

    # The writes that the watch delivered

    def _replay_watch(self, history: WatchHistory) -> bool:
        """Records the new writes in order. Returns whether none was missed since the last diagnosis or unseal."""
        version = self.previous.version
        continues = not self.is_new_secret and version > 0 and history.since <= version <= history.through
        complete = continues or history.from_creation
        unread = [write for write in history.writes if not continues or write.version > version]
        # One write can have several candidate entries. The controller's goes first, so that it cannot undo the others.
        for write in sorted(unread, key=lambda each: (each.version, not self._is_by_controller(each))):
            if not self._is_by_controller(write):
                self._record_write(write)
            elif write.entry and (write.entry.time or NEVER) > (self.written_at or NEVER) and not write.guessed:
                # The controller's write sets every sealed key, so it undoes all edits. It must have a new time, because
                # applying an export can put an old entry of the controller's back.
                self.written_at, self.doubt, complete = write.entry.time, None, True
                self._mark_undone([edit for edit in self.edits if edit.version <= history.through])
        return complete

    def _is_by_controller(self, write: WatchedWrite) -> bool:
        return write.entry is not None and self.evidence.is_by_controller(write.entry)

    def _record_write(self, write: WatchedWrite) -> None:
        entry = write.entry
        if entry is None:
            self.doubt = Doubt(cause=DoubtCause.RESET, at=self.now, version=write.version)
        elif not write.keys or (write.guessed and self.now - (entry.time or NEVER) > _WATCH_DELAY):
            # No value changed. When an administrator rewrites etcd's storage, as to change its encryption key, each
            # Secret gets a new version although no entry's time moves.
            return
        elif entry.is_merged:
            merged = Doubt(cause=DoubtCause.MERGED, manager=entry.manager, at=entry.time, version=write.version)
            self.doubt = max(merged, self.doubt or merged, key=lambda doubt: doubt.at or NEVER)
        else:
            self._add(_edit(entry, write.keys, write.version))

    def _doubt_from_missed_writes(self) -> Doubt | None:
        evidence = self.evidence
        if not self.previous.version or self.previous.version == self.secret.version:
            return None
        # A successful status rules out an edit among the missed writes only if it was written after them.
        status_is_new = not (evidence.same_generation and evidence.memory.generation_unsealed)
        if self._secret_precedes_event() or (status_is_new and self._secret_precedes_status()):
            return None
        return Doubt(cause=DoubtCause.UNWATCHED, at=self.now, version=self.secret.version)

    # The writes that can be inferred from the current managedFields

    def _infer_edits(self, watch_is_complete: bool) -> None:
        known_entries = self.previous.known_entries
        if not watch_is_complete and self.written_at and (self.evidence.written_at or NEVER) > self.written_at:
            self._mark_undone(self.edits)  # the controller has written since
            self.doubt, known_entries = None, ()
        # A manager has one entry for applies and one for updates. Oldest first, so that the edit gets the newer time.
        for entry in sorted(self.other_entries, key=lambda each: each.time or self.now):
            keys = self._keys_taken_by(entry)
            if not keys or entry.is_merged or _checksum(entry) in known_entries or self._is_ambiguous(entry):
                continue
            edit = _edit(entry, tuple(sorted(keys)), self.secret.version)
            known = next((each for each in self.edits if each.manager == entry.manager), None)
            if entry.time is None:
                # kubectl moves a client-side apply's fields to an entry without a time, so only new keys are an edit.
                if new := keys - {key for each in self.edits for key in each.keys}:
                    self._add(replace(edit, keys=tuple(sorted(new)), seen_at=self.now))
            elif known and known.at == entry.time and keys <= set(known.keys):
                continue  # this edit is already recorded
            elif self._is_undone(edit):
                self._mark_undone([edit])
            else:
                self._add(edit, supersedes=False)

    def _inferred_doubt(self) -> Doubt | None:
        sealed_keys, doubts = self.evidence.sealed.data_keys, []
        for entry in self.other_entries:
            holds_key = bool(self._keys_taken_by(entry) & sealed_keys)
            if holds_key and entry.is_merged:
                doubts.append(self._doubt(DoubtCause.MERGED, entry))
            elif holds_key and self._is_ambiguous(entry):
                doubts.append(self._doubt(DoubtCause.UNORDERED, entry))
            elif entry.applied and not holds_key and not self._secret_precedes_unseal():
                doubts.append(self._doubt(DoubtCause.APPLIED, entry))
        held = {key for entry in self.evidence.secret_entries for key in entry.all_keys}
        if (sealed_keys - held).intersection(self.secret.keys or ()) or self._has_unexplained_write():
            doubts.append(Doubt(cause=DoubtCause.UNEXPLAINED, at=self.now, version=self.secret.version))
        unresolved = [doubt for doubt in doubts if not self._was_unsealed_after(doubt.at, doubt.version)]
        return max(unresolved, key=lambda doubt: doubt.at or NEVER, default=None)

    def _doubt(self, cause: DoubtCause, entry: ManagedFieldsEntry) -> Doubt:
        return Doubt(cause=cause, manager=entry.manager, at=entry.time or self.now, version=self.secret.version)

    def _keys_taken_by(self, entry: ManagedFieldsEntry) -> set[str]:
        """Returns the keys that the entry's manager changed. Applying an equal value only shares a key's ownership."""
        merged = [other for other in self.other_entries if other.is_merged and other != entry]
        holders = self.evidence.controller_entries + merged
        return {*entry.keys} - {key for holder in holders for key in holder.keys} | {*entry.string_keys}

    def _is_ambiguous(self, entry: ManagedFieldsEntry) -> bool:
        """Whether the entry's write could equally be from just before the last unseal or from just after it."""
        evidence, secret = self.evidence, self.secret
        if entry.time is None:
            return self._secret_precedes_unseal()
        is_newest = entry.time == self.newest_entry_at
        if entry.time != self._unseal_began_after() or (is_newest and self._secret_follows_status()):
            return False
        if not entry.keys:  # an entry for stringData stays even after a resync has undone its write
            return evidence.sealed.template.stamps.get(GENERATION_STAMP) == str(evidence.generation)
        # The creator of a Secret keeps its keys if the controller adopts the Secret and finds equal values.
        return entry.made_data and (entry.time == secret.created_at or is_person(entry.manager))

    def _has_unexplained_write(self) -> bool:
        """Whether the Secret's version is newer than the status, although no entry has a newer time."""
        status = self.evidence.status_outcome
        if not self._secret_follows_status() or status is None or status.at is None or self._secret_precedes_event():
            return False
        others_at = latest(entry.time for entry in self.other_entries)
        return (others_at or NEVER) < status.at and (self.evidence.written_at or NEVER) <= status.at

    def _was_recreated_by_other(self) -> bool:
        """Whether someone recreated the Secret after the last unseal, with a backup's managedFields or with none."""
        evidence, created = self.evidence, self.secret.created_at or NEVER
        if not evidence.sealed.data_keys or created <= (evidence.unsealed_at() or created):
            return False
        if not self.secret.managed_fields:
            return not evidence.writable
        # The API server dates the entry before admission and the creation after it, so they can be a second apart.
        return evidence.written_at is not None and created - evidence.written_at > timedelta(seconds=1)

    # The order of the Secret's last write and the controller's status or Event, by resource version

    def _secret_follows_status(self) -> bool:
        return self.evidence.status_outcome is not None and 0 < self.evidence.sealed.version < self.secret.version

    def _secret_precedes_unseal(self) -> bool:
        return self._secret_precedes_status() or self._secret_precedes_event()

    def _secret_precedes_status(self) -> bool:
        sealed, status = self.evidence.sealed, self.evidence.status_outcome
        if not status or not status.ok or not status.at or status not in self.evidence.successes:
            return False
        # The SealedSecret's version is that of the status write only if nothing has written the object since.
        status_was_last = sealed.status and sealed.status.observed_generation == sealed.generation
        for entry in self.evidence.sealed_entries:
            at = entry.time or NEVER
            if "status" not in entry.fields and (at > status.at or (at == status.at and "spec" not in entry.fields)):
                status_was_last = False
        return bool(status_was_last) and 0 < self.secret.version < sealed.version

    def _secret_precedes_event(self) -> bool:
        # Events can be kept in an etcd of their own, with unrelated versions, so the times must agree too.
        return any(
            event.reason == UNSEALED
            and 0 < self.secret.version < event.version
            and (event.last_at or NEVER) >= (self.newest_entry_at or NEVER)
            for event in self.evidence.events
        )

    # Deciding whether an unseal has undone an edit

    def _unseal_began_after(self) -> datetime | None:
        """Returns the latest time at or after which a successful unseal is known to have begun."""
        evidence = self.evidence
        created = evidence.sealed.created_at if evidence.ok or evidence.unsealed_at() else None
        return latest((created, self._unsealed_spec_at(), self.written_at, evidence.written_at))

    def _unsealed_spec_at(self) -> datetime | None:
        """Returns when the spec was written, if a success followed. If not, a later write may have moved that time."""
        spec_at = self.evidence.spec_at
        unsealed = spec_at and any((outcome.at or NEVER) >= spec_at for outcome in self.evidence.successes)
        return spec_at if unsealed else None

    def _is_undone(self, edit: Edit) -> bool:
        return self._was_unsealed_after(edit.at or edit.seen_at, edit.version)

    def _was_unsealed_after(self, at: datetime | None, version: int) -> bool:
        """Whether a successful unseal is known to have followed the write with that time and resource version."""
        evidence = self.evidence
        if at is None:
            return False
        if at < (self._unseal_began_after() or NEVER):
            return True
        if self._unsealed_spec_at() and 0 < version < evidence.spec_version:
            return at <= (evidence.spec_at or NEVER)  # versions are trusted only to order the writes of one second
        reported, written = evidence.unsealed_at(), latest((self.written_at, evidence.written_at))
        if not self.secret.managed_fields and reported and reported > at and self._secret_precedes_event():
            return True  # no entry can show the controller's write, so rely on its Event. `edits` stays unchecked
        # An unseal that finds nothing to change does not write the Secret, so only its status or Event shows it.
        if reported is None or (written and reported - written <= _REPORT_DELAY):
            return False
        return reported - at > _REPORT_ROUNDING

    # Changing the list of edits

    def _add(self, edit: Edit, *, supersedes: bool = True) -> None:
        """Keeps one edit for each manager, and attributes each key to the manager that wrote it last.

        An older edit never replaces a newer one, because the older time could make the edit look undone. Without
        `supersedes`, other managers keep their keys, because managedFields cannot prove that this write replaced them.
        """
        kept, keys, newest = [], set(edit.keys), edit
        for other in self.edits:
            is_newer = _time_of(other) > _time_of(edit)
            if other.manager == edit.manager:
                keys.update(other.keys)
                newest = other if is_newer else edit
            elif left := tuple(key for key in other.keys if is_newer or not supersedes or key not in edit.keys):
                kept.append(replace(other, keys=left))
        self.edits = [*kept, replace(newest, keys=tuple(sorted(keys)))]

    def _mark_undone(self, undone: list[Edit]) -> None:
        sealed_keys = self.evidence.sealed.data_keys
        managers = [edit.manager for edit in undone if edit.manager and sealed_keys.intersection(edit.keys)]
        self.reverted = tuple(dict.fromkeys((*self.reverted, *managers)))[-_MAX_REVERTED:]
        self.edits = [edit for edit in self.edits if edit not in undone]


def _edit(entry: ManagedFieldsEntry, keys: tuple[str, ...], version: int) -> Edit:
    return Edit(manager=entry.manager, keys=keys, at=entry.time, holds_metadata=entry.holds_metadata, version=version)


def _time_of(edit: Edit) -> datetime:
    return edit.at or edit.seen_at or NEVER


def _checksum(entry: ManagedFieldsEntry) -> int:
    return crc32(repr((entry.manager, str(entry.time), entry.keys, entry.string_keys)).encode(errors="replace"))

"""Weighs status, events, stamps and the controller's own writes into its last word on this generation."""

from collections.abc import Iterable
from datetime import UTC, datetime

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.cluster.controllers import USUAL_MANAGER, Feature, is_person, status_managers
from dashboard.diagnosis.cluster.coverage import Gap
from dashboard.diagnosis.evidence.memory import Memory, UnsealOutcome
from dashboard.diagnosis.objects.snapshot import (
    MANAGED,
    PATCH,
    Cause,
    EventSnapshot,
    Failure,
    ManagedFieldsEntry,
    SealedSecretSnapshot,
    SecretSnapshot,
)

NEVER = datetime.min.replace(tzinfo=UTC)
UNSEALED = "Unsealed"
DIGEST_STAMP = "sealboard/digest"
_BEFORE_WRITING = {Cause.DECRYPT, Cause.MALFORMED, Cause.TEMPLATE}
_SAYS_NOTHING_OF_ITEMS = {Cause.DEPRECATED_DATA, Cause.OTHER}


def latest(times: Iterable[datetime | None]) -> datetime | None:
    return max(filter(None, times), default=None)


def _event_order(event: EventSnapshot) -> tuple[datetime, int, bool]:
    # Times are to the second. Within one, the later write has the higher resourceVersion.
    return event.last_at or NEVER, event.version, event.reason != UNSEALED


class UnsealEvidence:
    def __init__(self, cache: ClusterCache, sealed: SealedSecretSnapshot, memory: Memory | None = None) -> None:
        self.cache = cache
        self.sealed = sealed
        self.memory = memory if memory and memory.uid == sealed.uid else Memory()
        self.controller = cache.controller_for(sealed)
        self.mentions = cache.mentions(sealed.key)
        self.events = sorted(
            (e for e in self.mentions if isinstance(e, EventSnapshot) and self._is_own(e)), key=_event_order
        )

        found = cache.secret_of(sealed)
        self.secret = secret = found if isinstance(found, SecretSnapshot) else None
        self.secret_gap = found if isinstance(found, Gap) else None
        owner = secret.controlled_by if secret else None
        self.owned = owner is not None and owner.uid == sealed.uid
        self.patching = secret is not None and secret.flags.get(PATCH, False) and self.supports(Feature.PATCH)
        self.writable = self.owned or self.patching or (secret is not None and secret.flags.get(MANAGED, False))
        self.event_managers = {*self.memory.managers, *(event.manager for event in self.events if event.manager)}
        self.managers = self._managers()
        self.controller_entries = (
            [write for write in secret.managed_fields or () if self.is_controllers(write)] if secret else []
        )
        self.written_at = latest(write.time for write in self.controller_entries)

        # Generations with one spec are one to the controller, so the first of them stands for all.
        self.same_generation = self.memory.generation == sealed.generation or self._spec_is_unchanged()
        remembered = self.memory if self.same_generation else Memory()
        watched_generation = sealed.spec_generation or sealed.generation
        self.generation = remembered.first_generation or remembered.generation or watched_generation
        self.spec_version = remembered.spec_version or (
            sealed.spec_version if self.generation == watched_generation else 0
        )
        self.drifted_stamps = (
            [name for name, value in sealed.template.stamps.items() if secret.stamps.get(name) != value]
            if secret
            else []
        )

        self.spec_at = self._spec_at()
        self.heard = self._heard()
        self.spent = self._spent()
        self.status_outcome = self._status_word()
        self.status_writer = self._other_status_writer()
        # Anyone may report a failure, but only the controller's own success counts.
        reported = (
            None if self.status_writer and self.status_outcome and self.status_outcome.ok else self.status_outcome
        )
        words = [None if self._was_retried(reported) else reported, self._event_word(), self._secret_word()]
        if remembered.outcome and (remembered.outcome.source != "status" or self.status_writer):
            words.append(remembered.outcome)
        self.successes = [word for word in words if word and word.ok]
        # max() keeps the first of equals, so within one second status outranks an event, and that a write.
        self.outcome = max(filter(None, words), key=lambda word: word.at or NEVER, default=None)
        self.ok = self.outcome is not None and self.outcome.ok
        self.failures: tuple[Failure, ...] = self.outcome.failures if self.outcome else ()
        self.causes = {failure.cause for failure in self.failures}

    def supports(self, feature: Feature) -> bool:
        return self.controller is None or self.controller.supports(feature)

    def is_controllers(self, write: ManagedFieldsEntry) -> bool:
        return write.manager in self.managers and not write.applied

    def decrypts(self, key: str | None = None) -> bool:
        """Whether that item, or every one, is known to decrypt here."""
        if self.ok:
            return True
        if not self.failures or self.causes & _SAYS_NOTHING_OF_ITEMS:
            return False
        undecrypted = [f for f in self.failures if f.cause in _BEFORE_WRITING and f.cause is not Cause.TEMPLATE]
        return all(key is not None and failure.keys and key not in failure.keys for failure in undecrypted)

    def unsealed_at(self) -> datetime | None:
        """The last time that any generation is known to have been unsealed."""
        status, created = self.sealed.status, self.sealed.created_at or NEVER
        return latest(
            [
                self.memory.unsealed_at,
                status.updated_at if status and status.synced and not self.status_writer else None,
                self.written_at if self.writable and (self.written_at or NEVER) >= created else None,
                *(event.last_at for event in self.events if event.reason == UNSEALED),
            ]
        )

    def _is_own(self, event: EventSnapshot) -> bool:
        if event.subject_uid and self.sealed.uid:
            return event.subject_uid == self.sealed.uid
        return (event.last_at or NEVER) >= (self.sealed.created_at or NEVER)

    def _managers(self) -> set[str]:
        """The names under which the controller writes, by this object's own evidence: others can write status too."""
        sealed, writes = self.sealed, self.secret.managed_fields or () if self.secret else ()
        makers = {write.manager for write in writes if write.made_data}
        # A tool that restores an object writes its status, but unlike the controller it writes the rest too.
        authors = {
            write.manager for write in sealed.managed_fields or () if write.applied or "status" not in write.fields
        }
        reporters = set(status_managers(sealed)) - authors
        first = reporters.intersection(write.manager for write in sealed.managed_fields or () if write.made_status)
        if known := self.event_managers | (reporters & {USUAL_MANAGER}):
            return known | (first & makers)  # an earlier controller may have had another name
        if reporters:
            return first or reporters
        if any(write.manager == USUAL_MANAGER for write in writes):
            return {USUAL_MANAGER}
        owning = {
            w.manager for w in writes if self.owned and "ownerReferences" in w.fields and not is_person(w.manager)
        }
        return (owning - authors) or (makers & self.cache.managers) - authors or {USUAL_MANAGER}

    def _other_status_writer(self) -> str:
        """Who wrote the conditions, if the controller did not."""
        holders = [
            write for write in self.sealed.managed_fields or () if write.holds_conditions and not write.is_merged
        ]
        return "" if any(map(self.is_controllers, holders)) else next((write.manager for write in holders), "")

    def _spec_is_unchanged(self) -> bool:
        """Applying one manifest in another way can raise the generation, and the controller then does nothing."""
        sealed, memory = self.sealed, self.memory
        if not sealed.spec_checksum or sealed.spec_checksum != memory.spec_checksum:
            return False
        if sealed.generation == memory.generation + 1 or 0 < sealed.spec_generation <= memory.generation:
            return True
        # Another spec may have come and gone in between. That matters only if the controller acted on it.
        observed = sealed.status.observed_generation if sealed.status else None
        unwritten = (self.written_at or NEVER) <= (memory.edit_log.written_at or NEVER)
        return unwritten and (observed or 0) <= memory.generation < sealed.generation

    def _spec_at(self) -> datetime | None:
        """When this generation was written. It can only err late, since any write moves a manager's time."""
        sealed = self.sealed
        if self.generation == 1 and sealed.created_at:
            return sealed.created_at
        if self.same_generation and self.memory.spec_at:
            return self.memory.spec_at
        return latest(write.time for write in sealed.managed_fields or () if "spec" in write.fields)

    def _heard(self) -> tuple[datetime, int] | None:
        newest = latest([self.written_at, *(event.last_at for event in self.events)])
        return (newest, sum(event.count for event in self.events)) if newest else None

    def _spent(self) -> tuple[datetime, int] | None:
        """What was said of earlier generations, where times cannot set it apart from this one's."""
        if self.same_generation:
            return self.memory.spent
        untimed = (self.spec_at or NEVER) <= (self.memory.spec_at or NEVER)
        return self.memory.heard if untimed else None

    def _status_word(self) -> UnsealOutcome | None:
        status, generation = self.sealed.status, self.generation
        if status is None or status.synced is None:
            return None
        if status.observed_generation is None:
            current = generation == 1 or (self.spec_at is not None and (status.updated_at or NEVER) > self.spec_at)
        else:
            current = generation <= status.observed_generation <= self.sealed.generation
        if not current:
            return None
        failures = () if status.synced else status.failures
        return UnsealOutcome(
            source="status", ok=status.synced, at=status.updated_at or status.transitioned_at, failures=failures
        )

    def _was_retried(self, status: UnsealOutcome | None) -> bool:
        """A retry can succeed within the second of a passing failure, and then fail to write status."""
        if status is None or {failure.cause for failure in status.failures} != {Cause.TRANSIENT}:
            return False
        reasons = [event.reason for event in self.events if event.last_at == status.at]
        return len(reasons) > 1 and reasons[-1] == UNSEALED and reasons[0] != UNSEALED

    def _is_current(self, at: datetime) -> bool:
        """Whether something that the controller did at that time was about this generation."""
        status = self.sealed.status
        if self.generation == 1:
            return True
        if self.status_outcome and not self.status_writer:
            return self.status_outcome.at is not None and at >= self.status_outcome.at
        if self.spec_at is None:
            return self.spent is not None and self.heard is not None and self.heard > self.spent
        if at < self.spec_at or (self.spent and self.heard and self.heard <= self.spent):
            return False
        if status and status.updated_at and not self.status_writer:
            # Status is of an earlier generation. A spec write that only removes a field moves no manager's time.
            return at > status.updated_at and (self.spec_at >= status.updated_at or self.spent is not None)
        return True

    def _event_word(self) -> UnsealOutcome | None:
        event = self.events[-1] if self.events else None
        if event is None or event.last_at is None or not self._is_current(event.last_at):
            return None
        ok = event.reason == UNSEALED
        if event.last_at == self.spec_at and self.generation > 1 and not self.status_outcome:
            only_the_first = event.last_at == self.sealed.created_at and self.heard == (event.last_at, 1)
            # An event names no generation, and its time is to the second. Within one, versions give the order.
            precedes_spec = 0 < event.version < (self.spec_version or self.sealed.version)
            if (
                only_the_first
                or precedes_spec
                or (ok and self.drifted_stamps and not self._touched_since(event.last_at))
            ):
                return None
        return UnsealOutcome(source="event", ok=ok, at=event.last_at, failures=event.failures)

    def _touched_since(self, at: datetime) -> bool:
        writes = self.secret.managed_fields or () if self.secret else ()
        return any(write.manager not in self.managers and (write.time or NEVER) >= at for write in writes)

    def _secret_word(self) -> UnsealOutcome | None:
        """What the Secret itself proves."""
        if not self.secret or not self.writable or self.drifted_stamps:
            return None
        at = self.written_at
        status = self.status_outcome
        if status and not self.status_writer and not (status.at and at and at >= (self.spec_at or NEVER)):
            return None
        # Another program can have the controller's name, and a label of its own would move this time.
        if (
            status
            and not status.ok
            and any({"labels", "annotations"} & {*each.fields} for each in self.controller_entries)
        ):
            return None
        if not self.owned and at and at <= (self.sealed.created_at or NEVER):
            made_for_it = (self.secret.created_at or NEVER) >= (self.sealed.created_at or NEVER)
            if not made_for_it:
                return None  # the work of an earlier SealedSecret of this name
        if self._has_current_stamp(self.secret.managed_fields or ()):
            return UnsealOutcome(source="stamp", ok=True, at=at)
        wrote_content = any(write.keys or "ownerReferences" in write.fields for write in self.controller_entries)
        if at and wrote_content and self._is_current(at) and (self.generation == 1 or at != self.spec_at):
            return UnsealOutcome(source="write", ok=True, at=at)
        return None

    def _has_current_stamp(self, writes: Iterable[ManagedFieldsEntry]) -> bool:
        sealed, status = self.sealed, self.sealed.status
        stamps = sealed.template.stamps
        if not stamps:
            return False
        if any(write.stamps and write.manager not in self.managers for write in writes) and not self.written_at:
            return False  # someone else put it there
        if DIGEST_STAMP in stamps and sealed.digest_is_current:
            return True
        if str(self.generation) not in stamps.values():
            return False
        # A number that ran ahead of the generation, which has now caught up with it, proves nothing.
        at = self.written_at
        return not (at and status and at <= (status.updated_at or NEVER) and at < (self.spec_at or NEVER))

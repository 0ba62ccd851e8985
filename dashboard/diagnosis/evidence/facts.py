"""Everything that the rules ask about one SealedSecret, worked out once."""

from datetime import datetime, timedelta
from functools import cached_property

from msgspec.structs import replace

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.cluster.controllers import Feature
from dashboard.diagnosis.cluster.fleet import Fleet
from dashboard.diagnosis.evidence.action_flags import ownership_flags, pinned_flags
from dashboard.diagnosis.evidence.edits import read_edits
from dashboard.diagnosis.evidence.key_changes import immutability, key_changes
from dashboard.diagnosis.evidence.memory import Edit, Memory
from dashboard.diagnosis.evidence.owner_chains import live_consumers
from dashboard.diagnosis.evidence.unseal import NEVER, UnsealEvidence
from dashboard.diagnosis.objects.bindings import Binding, own_binding, template_binding
from dashboard.diagnosis.objects.kinds import DEPLOYMENT
from dashboard.diagnosis.objects.operators import OperatorObject, OperatorSecretRef
from dashboard.diagnosis.objects.snapshot import (
    EVENT,
    MANAGED,
    PATCH,
    SKIP_OWNER,
    Cause,
    SealedSecretSnapshot,
    SealingScope,
    scope_of,
)

EVENT_LIFE = timedelta(hours=1)
TOKEN_TYPE = "kubernetes.io/service-account-token"
_TOKEN_KEYS = frozenset({"token", "namespace", "ca.crt"})
_ABOUT_AN_EXISTING_SECRET = {Cause.NOT_MANAGED, Cause.IMMUTABLE, Cause.TYPE}


class ObjectFacts(UnsealEvidence):
    def __init__(
        self, cache: ClusterCache, sealed: SealedSecretSnapshot, fleet: Fleet, memory: Memory | None, now: datetime
    ) -> None:
        super().__init__(cache, sealed, memory)
        self.fleet = fleet
        self.now = now
        self.recheck_at: datetime | None = None
        self.failed = self.outcome is not None and not self.outcome.ok
        unlisted = not self.secret and not self.secret_gap
        if unlisted and cache.secret_filter.hides_types and self.causes & _ABOUT_AN_EXISTING_SECRET:
            self.secret_gap = cache.secret_filter.gap
        self.absent = not self.secret and not self.secret_gap
        self.data_keys = sealed.data_keys
        self.added_keys = _TOKEN_KEYS if sealed.template.type == TOKEN_TYPE else frozenset()
        self.last_unsealed = self.unsealed_at()
        self.ever_unsealed = self.ok or self.last_unsealed is not None
        self.worked = bool(self.successes) or (self.same_generation and self.memory.worked) or self._wrote_this_spec()
        self.noticed_at = None if self.spec_at else (self.same_generation and self.memory.noticed_at) or now
        self.since = self.spec_at or self.noticed_at or now
        self.edit_log, self.doubt = read_edits(self, now)
        self.edits = self._edits_of_sealed_keys()
        self.changes = key_changes(self, self.edits, now)
        self.immutability = immutability(self)
        self.pinned, self.undone_in = pinned_flags(self)
        self.consumers = live_consumers(self.mentions)
        self.links: list[tuple[OperatorObject, OperatorSecretRef]] = [
            (found, link)
            for found in self.mentions
            if isinstance(found, OperatorObject) and not found.deleted_at
            for link in found.links
            if (link.namespace or found.namespace, link.secret) == sealed.key
        ]
        self.unwatched = not self.controller and bool(cache.controllers()) and not cache.coverage.gap(DEPLOYMENT, None)
        self.statusless = self._statusless()
        self.pending = self.outcome is None and self._pending()
        self.undecrypted = self._undecrypted()
        self.probes = cache.probes(sealed)
        self.items_to_probe = self.undecrypted or self._scope_in_doubt()
        self.answers: dict[str, Binding | None] = {
            p.item: p.sealed_for for p in self.probes if p.item in self.items_to_probe
        }

    def remember(self) -> Memory:
        return Memory(
            uid=self.sealed.uid,
            generation=self.sealed.generation,
            spec_checksum=self.sealed.spec_checksum,
            first_generation=self.generation if self.generation != self.sealed.generation else 0,
            spec_version=self.spec_version,
            managers=tuple(sorted(self.event_managers)),
            edit_log=self.edit_log,
            spec_at=self.spec_at,
            noticed_at=self.noticed_at,
            outcome=self.outcome,
            unsealed_at=self.last_unsealed,
            worked=self.worked,
            heard=max(filter(None, (self.heard, self.memory.heard)), default=None),
            spent=self.spent,
            changes=self.changes,
            immutability=self.immutability,
            flags=ownership_flags(self.sealed),
            action_flags=self.pinned,
            undone_in=self.undone_in,
        )

    def lasted(self, since: datetime, span: timedelta | None = None) -> bool:
        """Whether the grace period since then is over. If not, the verdict is due again when it ends."""
        span = span or timedelta(seconds=self.cache.config.intervals.pending_grace)
        if self.now - since >= span:
            return True
        due = min(since, self.now + span) + span
        self.recheck_at = min(due, self.recheck_at or due)
        return False

    def keys_for(self, cause: Cause) -> tuple[str, ...]:
        return tuple(sorted({key for failure in self.failures if failure.cause is cause for key in failure.keys}))

    @cached_property
    def skips_owner_alone(self) -> bool:
        """The controller will make, or has made, a Secret that it then refuses to update."""
        flags = self.sealed.template.flags
        if not flags.get(SKIP_OWNER) or not self.supports(Feature.SKIP_OWNER) or flags.get(MANAGED):
            return False
        return not self.patching and not (flags.get(PATCH) and self.supports(Feature.PATCH))

    @property
    def has_other_writers(self) -> bool:
        writes = self.secret.managed_fields or () if self.secret else ()
        holds_data = any({"data", "stringData"} & {*write.fields} for write in writes if not self.is_controllers(write))
        return holds_data or bool(self.edit_log.reverted) or self.sealed.template.repaired == str(self.generation)

    @property
    def blocked(self) -> bool:
        return self.secret is not None and not self.writable

    @property
    def decrypts_now(self) -> bool:
        """The controller has just verified the items that it had failed on."""
        return bool(self.answers) and set(self.answers.values()) == {own_binding(self.sealed)}

    @property
    def sealed_for(self) -> dict[Binding, tuple[str, ...]]:
        """What the items in doubt are bound to instead: by the controller's answers, else by the template."""
        if self.answers:
            found = {binding for binding in self.answers.values() if binding and binding != own_binding(self.sealed)}
            return {b: tuple(key for key, its in self.answers.items() if its == b) for b in sorted(found, key=repr)}
        noted = template_binding(self.sealed)
        return {noted: self.items_to_probe} if self.items_to_probe and noted != own_binding(self.sealed) else {}

    def _wrote_this_spec(self) -> bool:
        return self.writable and self.spec_at is not None and (self.written_at or NEVER) > self.spec_at

    def _edits_of_sealed_keys(self) -> tuple[Edit, ...]:
        """Before its first unseal, a Secret that someone else wrote is in the way rather than edited."""
        edits = (replace(edit, keys=tuple(sorted(self.data_keys & {*edit.keys}))) for edit in self.edit_log.edits)
        return tuple(edit for edit in edits if edit.keys) if self.secret and self.ever_unsealed else ()

    def _statusless(self) -> bool:
        definition, controller = self.cache.definition(), self.controller
        if not self.supports(Feature.STATUS) or (definition and not definition.has_status):
            return self.status_outcome is None
        if self.sealed.status or self.cache.has_status or (controller and controller.version):
            return False
        # Of an unknown controller: it has been at work here, and has had time to say so.
        return (self.owned or bool(self.events)) and (self.cache.info.is_partial or self.lasted(self.since))

    def _pending(self) -> bool:
        """With no word on this generation: is it unhandled, or has the evidence merely expired?"""
        status, controller = self.sealed.status, self.controller
        if self.status_outcome or (status and status.observed_generation == self.sealed.generation):
            return False
        events_seen = not self.cache.coverage.gap(EVENT, self.sealed.namespace)
        if self.unwatched or not (self.statusless or self._may_have_kept_quiet(events_seen)):
            return True
        if self.spec_at and events_seen and (self.events or not self.lasted(self.spec_at, EVENT_LIFE)):
            return True  # an event about it would still be there
        if controller and controller.ready is False and (self.absent or self.drifted_stamps):
            return True
        return self.spec_at is not None and not self.cache.info.is_partial and not self.lasted(self.spec_at)

    def _may_have_kept_quiet(self, events_seen: bool) -> bool:
        if self.sealed.status:
            return not self.supports(Feature.EXACT_STATUS) and not self.drifted_stamps
        writes_status = self.cache.has_status or bool(self.controller and self.controller.version)
        return not writes_status and not events_seen and not self.absent

    def _undecrypted(self) -> tuple[str, ...]:
        if Cause.DECRYPT not in self.causes:
            return ()
        named = self.keys_for(Cause.DECRYPT)
        return tuple(item.key for item in self.sealed.items if item.digest and (item.key in named or not named))

    def _scope_in_doubt(self) -> tuple[str, ...]:
        """One item to ask about, when metadata and template disagree and no unseal has settled it."""
        sealed = self.sealed
        if sealed.scope is scope_of(sealed.template.flags) or self._scope_is_proven():
            return ()
        return tuple(item.key for item in sealed.items if item.digest)[:1]

    def _scope_is_proven(self) -> bool:
        sealed = self.sealed
        at = self.outcome.at if self.outcome and self.decrypts() else None
        if at is None:
            return False
        if not self.supports(Feature.QUIET_METADATA):
            return True  # it would have failed at once
        # Dropping an annotation leaves no trace, so only one that is there can be dated.
        holders = [write for write in sealed.managed_fields or () if sealed.scope.value in write.flags]
        return (
            sealed.scope is not SealingScope.STRICT
            and bool(holders)
            and all(w.time and (w.time < at or (w.time == at and "spec" in w.fields)) for w in holders)
        )

"""Gathers what the findings about a whole cluster need, and what to remember for the next diagnosis."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from dashboard.diagnosis.cluster.absences import Absence, find_absences, is_resolved
from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.cluster.controllers import Controller
from dashboard.diagnosis.cluster.sealing_keys import (
    LoadedKeys,
    Undecrypted,
    failing_from_before_every_key,
    failing_since_drop,
    follow_keys,
    oldest_key_at,
    undecrypted,
)
from dashboard.diagnosis.evidence.unseal import NEVER, latest
from dashboard.diagnosis.objects.snapshot import Frozen, NamespacedName

# How long a controller may take to try every object after a restart. Users report 30 minutes for 4,000.
_FIRST_PASS, _FIRST_PASS_PER_OBJECT = timedelta(minutes=2), timedelta(seconds=0.5)


class ClusterMemory(Frozen, kw_only=True):
    loaded: dict[str, LoadedKeys] = {}  # by controller
    absences: dict[str, Absence] = {}  # by NAMESPACE/NAME
    keys_untried: bool = False  # a controller has restarted without a key, and may not have tried every object yet


class ClusterFacts:
    def __init__(self, cache: ClusterCache, memory: ClusterMemory, now: datetime) -> None:
        self.cache = cache
        self.now = now
        self.controllers = cache.controllers()
        self.gaps = tuple(cache.coverage.gaps())
        self.recheck_at: datetime | None = None
        self.absences = list(find_absences(cache, memory.absences, self.reached))
        # For each controller, the SealedSecrets that fail because it lost a key.
        self.without_key: dict[NamespacedName, list[Undecrypted]] = {}
        loaded = {str(c.key): self._follow_keys(c, memory.loaded.get(str(c.key))) for c in self.controllers}
        # If no controller can be seen just now, keep what was known. That is not a restart.
        loaded = loaded or memory.loaded
        self.memory = ClusterMemory(
            loaded=loaded,
            absences=self._unresolved(memory.absences),
            keys_untried=any(self._is_untried(each) for each in loaded.values()),
        )

    def reached(self, moment: datetime, offset: timedelta = timedelta()) -> bool:
        """Whether `moment + offset` has passed. If not, `recheck_at` asks for another diagnosis at that time."""
        if self.now - moment >= offset:
            return True
        if moment - self.now < timedelta(days=3650) - offset:
            self.recheck_at = min(moment + offset, self.recheck_at or moment + offset)
        return False

    def _follow_keys(self, controller: Controller, before: LoadedKeys | None) -> LoadedKeys:
        loaded = follow_keys(controller, before or LoadedKeys(), self.now)
        is_restored = before and before.dropped and not loaded.dropped and loaded.started_at == before.started_at
        if before and is_restored and failing_since_drop(before, list(undecrypted(self.cache, controller))):
            loaded = replace(loaded, dropped=before.dropped)  # the key's Secret is back, but the failures go on
        if controller.keys is None or not (loaded.dropped or self._has_failing_older_than(oldest_key_at(controller))):
            return loaded
        failing = list(undecrypted(self.cache, controller))
        blamed = failing_since_drop(loaded, failing)
        self.without_key[controller.key] = sorted({*blamed, *failing_from_before_every_key(controller, failing)})
        return replace(loaded, failing_by=latest((loaded.failing_by, *(each.failing_since for each in blamed))))

    def _has_failing_older_than(self, moment: datetime) -> bool:
        failing = filter(None, map(self.cache.sealed, self.cache.failing))
        return any((sealed.created_at or NEVER) < moment for sealed in failing)

    def _is_untried(self, loaded: LoadedKeys) -> bool:
        if not loaded.dropped or loaded.dropped_at is None:
            return False
        return not self.reached(loaded.dropped_at, _FIRST_PASS + _FIRST_PASS_PER_OBJECT * len(self.cache.sealed_keys()))

    def _unresolved(self, remembered: dict[str, Absence]) -> dict[str, Absence]:
        """The absences to remember. One is kept while its Secret cannot be seen or has not been created yet."""
        current = {str(key): absence for key, absence, _ in self.absences}
        return current | {
            name: absence
            for name, absence in remembered.items()
            if name not in current and not is_resolved(self.cache, NamespacedName(*name.split("/", 1)), absence)
        }

"""Diagnoses what a change has touched, and stores the verdicts that differ from the stored ones."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple, cast

import msgspec
from django.utils import timezone

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.diagnose import diagnose, diagnose_cluster
from dashboard.diagnosis.evidence.memory import Memory
from dashboard.diagnosis.objects.delivery import APPLICATION
from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.diagnosis.states import State
from dashboard.diagnosis.verdict import Verdict
from dashboard.models import SealedSecret
from dashboard.polling.lease import Lease
from dashboard.polling.storage.fleet import StoredFleet
from dashboard.polling.storage.rows import RowWriter, as_json

ROWS_PER_COMMIT = 250
MAX_SUSPECTS = 50  # past this many at once it is no accident of ordering


class _Known(NamedTuple):
    fingerprint: int
    state: State
    memory: Memory


class Recorder:
    def __init__(self, lease: Lease, cache: ClusterCache) -> None:
        self._lease = lease
        self._cache = cache
        self._store = RowWriter(lease.cluster)
        self._fleet = StoredFleet(lease.cluster)
        self._cluster_verdict = lease.cluster.verdict
        self._cluster_json = (lease.cluster.verdict_json, lease.cluster.info_json)
        self._known: dict[NamespacedName, _Known] = {}
        self._rechecks: dict[NamespacedName, datetime] = {}
        self._delivered: set[NamespacedName] = set()
        self.failing: dict[NamespacedName, Verdict] = {}
        self._rows_in: Counter[str] = Counter()
        self.suspects: dict[
            NamespacedName, float
        ] = {}  # newly drifted, and held back until then for a direct read to agree
        self._released: set[NamespacedName] = set()
        self._load()
        self.touched = set(self._known)  # whatever the first lists lack is gone
        self.cluster_touched = True
        self._unmade_revision = cache.unmade_revision

    def has_rows_in(self, namespace: str) -> bool:
        return self._rows_in[namespace] > 0

    def stop_holding(self, key: NamespacedName) -> None:
        self.suspects.pop(key, None)
        self._released.add(key)
        self.touched.add(key)

    def touch_due(self, now: datetime) -> None:
        self.touched.update(key for key, due in self._rechecks.items() if due <= now)
        for key in [key for key, until in self.suspects.items() if until <= time.monotonic()]:
            self.stop_holding(key)  # drift that cannot be confirmed is recorded: green would be the worse mistake

    def touch_fleet_dependants(self) -> None:
        digests = (item.digest for verdict in self.failing.values() for item in verdict.sealed.items)
        uses_changed, applications_changed = self._fleet.look_again(digests)
        if uses_changed:
            self.touched.update(self.failing)
        if applications_changed:
            self.touched.update(self._delivered)

    def record(
        self, now: datetime, confirm: Callable[[NamespacedName], None] | None = None, skew: timedelta = timedelta()
    ) -> None:
        """Streams are not ordered among themselves, so `confirm` is asked for a direct read of new drift."""
        present = {key for key in self.touched if self._cache.sealed(key)}
        for batch in _batches(present):
            changed = dict(self._changed(batch, now, confirm))
            self._save(changed, skew)
            if not changed and len(present) > ROWS_PER_COMMIT:
                self._lease.renew()  # saving does, and a long pass may have nothing to save
        for batch in _batches((self.touched - present) & self._known.keys()):
            self._delete(set(batch))
        self.touched.clear()
        self._released.clear()

    def record_cluster(self, now: datetime) -> None:
        before = self._cluster_verdict
        is_due = before and before.recheck_at and before.recheck_at <= now
        if not (self.cluster_touched or is_due or self._unmade_revision != self._cache.unmade_revision):
            return
        self.cluster_touched, self._unmade_revision = False, self._cache.unmade_revision
        after = diagnose_cluster(self._cache, before, now)
        texts = (as_json(after), as_json(self._cache.info))
        if texts != self._cluster_json:
            with self._lease.writing(verdict_json=texts[0], info_json=texts[1]):
                self._store.note_cluster_findings(before.findings if before else (), after.findings, timezone.now())
        self._cluster_verdict, self._cluster_json = after, texts

    def publish_applications(self) -> None:
        self._fleet.publish(self._lease, self._cache.objects(APPLICATION))

    def end_first_poll(self) -> None:
        self._store.first_poll = False

    def _load(self) -> None:
        deleted = SealedSecret.including_deleted.filter(cluster=self._lease.cluster).exclude(deleted_at=None)
        for namespace, name, at in deleted.values_list("namespace", "name", "deleted_at"):
            self._cache.deleted[NamespacedName(namespace, name)] = cast("datetime", at)
        unreadable = set()
        for key, text in self._store.stored():
            try:
                self._remember(key, msgspec.json.decode(text, type=Verdict), text)
            except msgspec.DecodeError:
                unreadable.add(key)  # as after a downgrade. It is diagnosed anew, and keeps its history
        for batch in _batches(unreadable):
            with self._lease.writing():
                self._store.delete(batch, timezone.now(), from_cluster=False)

    def _changed(
        self, keys: list[NamespacedName], now: datetime, confirm: Callable[[NamespacedName], None] | None
    ) -> Iterator[tuple[NamespacedName, tuple[Verdict, str]]]:
        for key in keys:
            known = self._known.get(key)
            verdict = diagnose(self._cache, key, self._fleet, known.memory if known else None, now)
            if not (confirm and self._held_back(key, verdict, known, confirm)):
                text = as_json(verdict)
                if known is None or known.fingerprint != hash(text):
                    yield key, (verdict, text)

    def _held_back(
        self, key: NamespacedName, verdict: Verdict, known: _Known | None, confirm: Callable[[NamespacedName], None]
    ) -> bool:
        if verdict.state is not State.DRIFTED or (known and known.state is State.DRIFTED) or key in self._released:
            return False
        if key not in self.suspects and len(self.suspects) < MAX_SUSPECTS:
            self.suspects[key] = time.monotonic() + self._cache.config.intervals.confirm
            confirm(key)
        return key in self.suspects

    def _save(self, changed: dict[NamespacedName, tuple[Verdict, str]], skew: timedelta) -> None:
        if changed:
            with self._lease.writing():
                self._store.save(changed, timezone.now(), skew)
        for key, (verdict, text) in changed.items():
            self._remember(key, verdict, text)

    def _delete(self, keys: set[NamespacedName]) -> None:
        covered = self._cache.info.namespaces
        dropped = {key for key in keys if covered and key.namespace not in covered}
        now = timezone.now()
        with self._lease.writing():
            self._store.delete(keys - dropped, now, from_cluster=True)
            self._store.delete(dropped, now, from_cluster=False)
        self._cache.deleted.update(dict.fromkeys(keys, now))
        self.cluster_touched = True
        for key in keys:
            self._forget(key)

    def _remember(self, key: NamespacedName, verdict: Verdict, text: str) -> None:
        self._forget(key)
        self._known[key] = _Known(hash(text), verdict.state, verdict.memory)
        self._rows_in[key.namespace] += 1
        if verdict.recheck_at:
            self._rechecks[key] = verdict.recheck_at
        if verdict.state is State.PENDING and verdict.memory.spec_version:
            self._cache.awaited.add(key)
        if verdict.delivery:
            self._delivered.add(key)
        if verdict.state is State.FAILED or verdict.items_to_probe:
            self.failing[key] = verdict

    def _forget(self, key: NamespacedName) -> None:
        if self._known.pop(key, None):
            self._rows_in[key.namespace] -= 1
        self._rechecks.pop(key, None)
        self._cache.awaited.discard(key)
        self._delivered.discard(key)
        self.failing.pop(key, None)


def _batches(keys: set[NamespacedName]) -> Iterator[list[NamespacedName]]:
    ordered = sorted(keys)
    return (ordered[start : start + ROWS_PER_COMMIT] for start in range(0, len(ordered), ROWS_PER_COMMIT))

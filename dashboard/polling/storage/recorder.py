"""Diagnoses what a change has touched, and stores the verdicts that differ from the stored ones."""

import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple, cast

import msgspec
from django.utils import timezone

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.cluster.wrong_references import wrong_references
from dashboard.diagnosis.diagnose import diagnose, diagnose_cluster
from dashboard.diagnosis.evidence.memory import Memory
from dashboard.diagnosis.objects.delivery import APPLICATION
from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.diagnosis.objects.workloads import WrongReference
from dashboard.diagnosis.states import State
from dashboard.diagnosis.verdict import ClusterVerdict, Verdict
from dashboard.models import SealedSecret
from dashboard.polling.lease import Lease
from dashboard.polling.storage.fleet import StoredFleet
from dashboard.polling.storage.inventory import InventoryWriter
from dashboard.polling.storage.key_proofs import keep_only_key_proofs
from dashboard.polling.storage.rows import RowWriter, as_json
from dashboard.polling.storage.snapshots import SnapshotWriter

ROWS_PER_COMMIT = 250
MAX_UNCONFIRMED_DRIFT = 50  # more drift than this at once is real, and is stored without a direct read
_MEMORY = msgspec.json.Decoder(Memory)


class _Stored(NamedTuple):
    json_hash: int
    state: State
    compressed_memory: bytes  # as JSON, since the objects would take several times the space

    @classmethod
    def of(cls, verdict: Verdict, text: str) -> "_Stored":
        return cls(hash(text), verdict.state, zlib.compress(msgspec.json.encode(verdict.memory), level=1))

    @property
    def memory(self) -> Memory:
        return _MEMORY.decode(zlib.decompress(self.compressed_memory))


class Recorder:
    def __init__(self, lease: Lease, cache: ClusterCache) -> None:
        self._lease = lease
        self._cache = cache
        self._writer = RowWriter(lease.cluster)
        self._snapshots = SnapshotWriter(lease, cache)
        self.inventory = InventoryWriter(lease, cache)
        cache.forget_changes()  # the rows may be those of another cache
        self._fleet = StoredFleet(lease.cluster)
        self._cluster_verdict = lease.cluster.verdict
        self._keyring = self._cluster_verdict.keyring if self._cluster_verdict else None
        self._cluster_json = (lease.cluster.verdict_json, lease.cluster.info_json)
        self._known: dict[NamespacedName, _Stored] = {}
        self._rechecks: dict[NamespacedName, datetime] = {}
        self._delivered: set[NamespacedName] = set()  # by a GitOps tool
        self.failing: dict[NamespacedName, Verdict] = {}  # also those that have items to probe
        self._rows_in: Counter[str] = Counter()
        self.unconfirmed_drift: dict[NamespacedName, float] = {}  # until when each waits for its direct read
        self._accepted_drift: set[NamespacedName] = set()
        self._load()
        self._touched = set(self._known)  # so that the rows of objects that the first lists lack are deleted
        self._cluster_touched = True
        self._dangling_revision = cache.dangling_revision
        self._wrong_references: dict[NamespacedName, tuple[WrongReference, ...]] = {}

    @property
    def touched_count(self) -> int:
        return len(self._touched)

    def memories(self) -> tuple[dict[NamespacedName, Memory], ClusterVerdict | None]:
        """What the next diagnosis of each object, and of the cluster, would start from."""
        return {key: stored.memory for key, stored in self._known.items()}, self._cluster_verdict

    def touch(self, keys: Iterable[NamespacedName], *, cluster: bool = False) -> None:
        """Has these objects diagnosed by the next `record`, and the cluster itself by the next `record_cluster`."""
        self._touched.update(keys)
        self._cluster_touched |= cluster

    def move_to_end_of_failing(self, key: NamespacedName) -> None:
        if key in self.failing:
            self.failing[key] = self.failing.pop(key)

    def has_rows_in(self, namespace: str) -> bool:
        return self._rows_in[namespace] > 0

    def accept_drift(self, key: NamespacedName) -> None:
        """Stops waiting for a direct read. If the object is still drifted, the next `record` stores that."""
        self.unconfirmed_drift.pop(key, None)
        self._accepted_drift.add(key)
        self._touched.add(key)

    def touch_due(self, now: datetime) -> None:
        self._touched.update(key for key, due in self._rechecks.items() if due <= now)
        for key in [key for key, until in self.unconfirmed_drift.items() if until <= time.monotonic()]:
            self.accept_drift(key)  # storing unconfirmed drift is safer than showing a false green

    def touch_fleet_dependants(self) -> None:
        digests = (item.digest for verdict in self.failing.values() for item in verdict.sealed.items)
        uses_changed, applications_changed = self._fleet.reload(digests)
        if uses_changed:
            self._touched.update(self.failing)
        if applications_changed:
            self._touched.update(self._delivered)

    def record(
        self, now: datetime, confirm: Callable[[NamespacedName], None] | None = None, skew: timedelta = timedelta()
    ) -> None:
        """Diagnoses the touched objects, and saves the verdicts and the snapshots that changed.

        The watches of two kinds can deliver out of order, which looks like drift. So new drift waits until `confirm`
        has had the object read directly. `skew` is how far the cluster's clock is ahead of Sealboard's.
        """
        if self._keyring and keep_only_key_proofs(self._lease, self._cache, self._keyring):
            self._keyring, self._cluster_touched = None, True
        changes = self._cache.take_changes()
        self._snapshots.add(changes)
        self.inventory.add(changes)
        # Deletions come first, because they decide whether another SealedSecret is blamed for an absent Secret.
        for batch in _batches({key for key in self._touched & self._known.keys() if not self._cache.sealed(key)}):
            self._delete(set(batch))
        self._touch_those_meant()
        present = {key for key in self._touched if self._cache.sealed(key)}
        for batch in _batches(present):
            changed = dict(self._changed(batch, now, confirm))
            self._save(changed, skew)
            if not changed and len(present) > ROWS_PER_COMMIT:
                self._lease.renew()  # a save renews it too, but a long pass may have nothing to save
        self._snapshots.finish()
        self._touched.clear()
        self._accepted_drift.clear()

    def record_cluster(self, now: datetime) -> None:
        before = self._cluster_verdict
        is_due = before and before.recheck_at and before.recheck_at <= now
        if not (self._cluster_touched or is_due or self._dangling_revision != self._cache.dangling_revision):
            return
        self._cluster_touched, self._dangling_revision = False, self._cache.dangling_revision
        after = diagnose_cluster(self._cache, before, now)
        texts = (as_json(after), as_json(self._cache.info))
        if texts != self._cluster_json:
            with self._lease.writing(verdict_json=texts[0], info_json=texts[1]):
                self._writer.save_cluster_findings(before.findings if before else (), after.findings, timezone.now())
        self._cluster_verdict, self._cluster_json, self._keyring = after, texts, after.keyring

    def publish_applications(self) -> None:
        self._fleet.publish(self._lease, self._cache.objects(APPLICATION))

    def end_first_poll(self) -> None:
        self._writer.first_poll = False

    def _touch_those_meant(self) -> None:
        """No object names the SealedSecret that a wrong reference means, so the cache cannot tell to diagnose it."""
        before, after = self._wrong_references, wrong_references(self._cache)
        if after is not before:
            self._touched.update(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))
            self._wrong_references = after

    def _load(self) -> None:
        deleted = SealedSecret.including_deleted.filter(cluster=self._lease.cluster).exclude(deleted_at=None)
        for namespace, name, at in deleted.values_list("namespace", "name", "deleted_at"):
            self._cache.deleted[NamespacedName(namespace, name)] = cast("datetime", at)
        self._cache.recheck_absences()
        unreadable = set()
        for key, text in self._writer.stored():
            try:
                self._remember(key, msgspec.json.decode(text, type=Verdict), text)
            except msgspec.DecodeError:
                unreadable.add(key)  # a later version wrote it. The object is diagnosed again, and keeps its history
        for batch in _batches(unreadable):
            with self._lease.writing():
                self._writer.delete(batch, timezone.now(), from_cluster=False)

    def _changed(
        self, keys: list[NamespacedName], now: datetime, confirm: Callable[[NamespacedName], None] | None
    ) -> Iterator[tuple[NamespacedName, tuple[Verdict, str]]]:
        inherited = self._writer.inherited(
            [key for key in keys if key in self._cache.deleted and key not in self._known]
        )
        for key in keys:
            known = self._known.get(key)
            verdict = diagnose(self._cache, key, self._fleet, known.memory if known else inherited.get(key), now)
            if not (confirm and self._awaits_confirmation(key, verdict, known, confirm)):
                text = as_json(verdict)
                if known is None or known.json_hash != hash(text):
                    yield key, (verdict, text)

    def _awaits_confirmation(
        self, key: NamespacedName, verdict: Verdict, known: _Stored | None, confirm: Callable[[NamespacedName], None]
    ) -> bool:
        is_new_drift = verdict.state is State.DRIFTED and not (known and known.state is State.DRIFTED)
        if not is_new_drift or key in self._accepted_drift:
            return False
        if key not in self.unconfirmed_drift and len(self.unconfirmed_drift) < MAX_UNCONFIRMED_DRIFT:
            self.unconfirmed_drift[key] = time.monotonic() + self._cache.config.intervals.confirm
            confirm(key)
        return key in self.unconfirmed_drift

    def _save(self, changed: dict[NamespacedName, tuple[Verdict, str]], skew: timedelta) -> None:
        if changed:
            with self._lease.writing():
                self._writer.save(changed, timezone.now(), skew)
        for key, (verdict, text) in changed.items():
            self._remember(key, verdict, text)

    def _delete(self, keys: set[NamespacedName]) -> None:
        covered = self._cache.info.namespaces
        dropped = {key for key in keys if covered and key.namespace not in covered}
        now = timezone.now()
        with self._lease.writing():
            self._writer.delete(keys - dropped, now, from_cluster=True)
            self._writer.delete(dropped, now, from_cluster=False)
        oldest = now - timedelta(days=self._cache.config.retention_days)  # older rows are pruned as well
        recent = {key: at for key, at in self._cache.deleted.items() if at >= oldest}
        self._cache.deleted = recent | dict.fromkeys(keys, now)
        self._cache.recheck_absences()
        self._cluster_touched = True
        for key in keys:
            self._forget(key)

    def _remember(self, key: NamespacedName, verdict: Verdict, text: str) -> None:
        self._forget(key)
        self._known[key] = _Stored.of(verdict, text)
        self._rows_in[key.namespace] += 1
        self.inventory.note(key, verdict)
        if verdict.recheck_at:
            self._rechecks[key] = verdict.recheck_at
        if verdict.state is State.PENDING and verdict.memory.spec_version:
            self._cache.awaited.add(key)
        if verdict.delivery or (verdict.secret and verdict.secret.marks):
            self._delivered.add(key)
        if verdict.state is State.FAILED or verdict.items_to_probe:
            self.failing[key] = verdict

    def _forget(self, key: NamespacedName) -> None:
        if self._known.pop(key, None):
            self._rows_in[key.namespace] -= 1
        self.inventory.note(key, None)
        self._rechecks.pop(key, None)
        self._cache.awaited.discard(key)
        self._delivered.discard(key)
        self.failing.pop(key, None)


def _batches(keys: set[NamespacedName]) -> Iterator[list[NamespacedName]]:
    ordered = sorted(keys)
    return (ordered[start : start + ROWS_PER_COMMIT] for start in range(0, len(ordered), ROWS_PER_COMMIT))

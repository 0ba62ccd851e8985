"""One thread reads the database for all of a process's open waits, so that none of them holds a connection."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.db import connection

from dashboard.identity import fleet_id
from dashboard.models import Cluster, Refresh, SealedSecret

log = logging.getLogger(__name__)
TICK = 0.1


class TooManyWaitsError(Exception):
    pass


@dataclass(frozen=True)
class Observation:
    """Made after the poller finished the direct read that the wait asked for."""

    refresh: int
    read_failed: bool
    stale: bool
    row: SealedSecret | None  # with its cluster and evidence loaded


@dataclass(eq=False)
class Wait:
    cluster: Cluster
    namespace: str
    name: str
    refresh: int = 0
    changed: threading.Event = field(default_factory=threading.Event)
    latest: Observation | None = None
    version: object = None

    def read_again(self) -> None:
        """What was observed so far no longer counts."""
        self.refresh = Refresh.objects.create(cluster=self.cluster, namespace=self.namespace, name=self.name).pk
        if not connection.in_atomic_block:
            connection.close()

    @property
    def observation(self) -> Observation | None:
        latest = self.latest
        return latest if latest and latest.refresh == self.refresh else None


class Watcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waits: set[Wait] = set()
        self._running = False

    @contextmanager
    def open(self, cluster: Cluster, namespace: str, name: str, cap: int) -> Iterator[Wait]:
        wait = Wait(cluster, namespace, name)
        with self._lock:
            if len(self._waits) >= cap:
                raise TooManyWaitsError
            if not self._running:
                threading.Thread(target=self._run, name="waits", daemon=True).start()
                self._running = True
            self._waits.add(wait)
        try:
            yield wait
        finally:
            with self._lock:
                self._waits.remove(wait)

    def _run(self) -> None:
        while waits := self._open_waits():
            try:
                _look(waits)
            except Exception:  # the waits go on, and time out if this lasts
                log.exception("Open waits could not read the database")
                connection.close()
                time.sleep(1)
        connection.close()

    def _open_waits(self) -> list[Wait]:
        time.sleep(TICK)
        with self._lock:
            self._running = bool(self._waits)
            return list(self._waits)


def _look(waits: list[Wait]) -> None:
    # In this order: a verdict read after its refresh is done cannot be older than that refresh.
    asked = {wait.refresh: wait for wait in waits}
    done = dict(Refresh.objects.filter(pk__in=asked, done_at__isnull=False).values_list("pk", "error"))
    if not done:
        return
    clusters = Cluster.objects.shown().defer("verdict_json").in_bulk({asked[pk].cluster.pk for pk in done})
    versions = _versions([asked[pk] for pk in done])
    for pk, error in done.items():
        wait = asked[pk]
        cluster = clusters.get(wait.cluster.pk)
        stale = cluster is None or cluster.is_stale()
        version = versions.get((wait.cluster.pk, wait.namespace, wait.name))
        if wait.version != (pk, stale, version):
            rows = SealedSecret.objects.select_related("cluster", "stored_verdict")
            row = rows.filter(pk=version[0]).first() if version else None
            wait.version, wait.latest = (pk, stale, version), Observation(pk, bool(error), stale, row)
            wait.changed.set()


def _versions(waits: list[Wait]) -> dict[tuple[Any, ...], tuple[Any, ...]]:
    rows = SealedSecret.objects.filter(
        cluster__in={wait.cluster.pk for wait in waits},
        fleet_id__in={fleet_id(wait.namespace, wait.name) for wait in waits},
    ).values_list("cluster", "namespace", "name", "pk", "changed_at", "state", "generation")
    return {row[:3]: row[3:] for row in rows}

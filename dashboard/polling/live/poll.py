"""Keeps one live cluster's rows current, for as long as its connection and its lease last."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from django.utils import timezone

from dashboard.diagnosis.objects.delivery import APPLICATION
from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.diagnosis.objects.workloads import PodSnapshot
from dashboard.kube.client.errors import KubeError
from dashboard.kube.watch.lister import Changed, Listed
from dashboard.kube.watch.ordering import Reread
from dashboard.kube.watch.reader import Reader
from dashboard.kube.watch.stream import Expired, Proven
from dashboard.kube.watch.streams import Failed, Streams, Update, as_kube_error
from dashboard.polling.inquiries.answering import Answerer
from dashboard.polling.lease import Lease
from dashboard.polling.live.freshness import FreshnessTracker
from dashboard.polling.live.heartbeat import ContextMovedError, Heartbeat, HeartbeatResult
from dashboard.polling.live.lookups import Certificates, Owners, Prober
from dashboard.polling.live.refreshes import EVERYTHING, Refreshes
from dashboard.polling.open_requests import open_requests
from dashboard.polling.storage.recorder import ROWS_PER_COMMIT, Recorder
from dashboard.polling.storage.timeline import Outages
from dashboard.system.database import return_connection_to_pool
from dashboard.system.threads import STOPPING, DaemonPool, Every

MAX_HANDLING_SECONDS = 0.25  # so that a flood of changes cannot keep them from being stored
BUSY_SETTLE_FACTOR = 5  # while changes keep coming, they are collected for this many times `intervals.settle`
# Held while a stale cluster's poller stores more objects than fit in one transaction. When many start at once,
# their transactions would otherwise queue ahead of every lease renewal, until clusters already read turn stale.
_large_pass = threading.Lock()


class LivePoll:
    """Only the thread that calls `run` uses the cache and the database, and it never waits on the cluster.

    Other threads do the waiting, and queue a call to one of the `_on_` handlers for each result.
    """

    def __init__(self, lease: Lease, reader: Reader) -> None:
        self._lease = lease
        self._reader = reader
        self._intervals = reader.config.intervals
        self._handler_calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._recorder = Recorder(lease, reader.cache)
        self._freshness = FreshnessTracker(reader.listings, self._intervals, self._recorder.has_rows_in)
        self._outages = Outages(lease)
        self._answerer = Answerer(lease.cluster, reader.source, reader.cache, self._recorder, reader.connection)
        self._refreshes = Refreshes(lease.cluster)
        self._full_refreshes = self._refreshes.take(name="").get(EVERYTHING, [])  # the first lists answer them
        self._unsaved_refreshes: list[int] = []  # read, and done once their verdicts are saved
        self._started = time.monotonic()
        self._settled_at = 0.0
        self._listed = self._start_over = False
        self._applications_changed = True
        self._saved_status: dict[str, object] = {}
        self._fresh_until: datetime | None = None
        self._renewal = Every(self._intervals.heartbeat)
        self._progress_report = Every(self._intervals.heartbeat)
        self._refresh_check = Every(self._intervals.refresh)
        self._fleet_check = Every(self._intervals.fleet)
        self._cluster_check = Every(min(1, self._intervals.heartbeat))

    def run(self) -> None:
        """Returns when the process stops, or when everything must be listed again."""
        reader, cluster, intervals = self._reader, self._lease.cluster, self._intervals
        with ExitStack() as stack:
            # Separate pools, so that a slow owner or controller cannot delay a direct read.
            self._read_in_background, for_owners, for_controllers = (
                partial(self._in_background, stack.enter_context(DaemonPool(threads))) for threads in (4, 3, 3)
            )
            self._owners = Owners(reader, self._recorder, for_owners)
            self._certificates = Certificates(reader, self._recorder, for_controllers)
            self._prober = Prober(reader, self._recorder, for_controllers)
            self._certificates.restore(cluster.verdict)
            self._prober.restore()
            deliver = partial(self._queue, self._on_heartbeat)
            self._heartbeat = Heartbeat(reader.connection, cluster, intervals, deliver)
            stack.callback(self._heartbeat.stop)
            streams = Streams(reader.lister, reader.listings, intervals, partial(self._queue, self._on_update))
            stack.callback(streams.stop)
            while not STOPPING.is_set() and not self._start_over:
                self._step()

    def _step(self) -> None:
        return_connection_to_pool()
        has_news = self._run_handlers(self._intervals.refresh)
        takes_requests = self._refresh_check.due() and self._has_requests()
        if not (has_news or takes_requests or self._has_work()):
            return
        if self._freshness.can_diagnose and self._recorder.touched_count:
            self._settle()
            self._run_handlers(0)
        if self._start_over:
            return
        if takes_requests:
            self._take_refreshes()
        self._answerer.store_answers()
        if self._freshness.can_diagnose:
            self._diagnose()
        elif self._freshness.is_refusal and not self._freshness.awaited and self._cluster_check.due():
            self._recorder.record_cluster(self._reader.connection.now())
        self._renew_lease()
        if takes_requests:
            self._take_inquiries()

    def _has_requests(self) -> bool:
        return open_requests.exist_for(self._lease.cluster, max_age=self._intervals.refresh / 2)

    def _has_work(self) -> bool:
        """Whatever else comes due with time alone waits for the next check of the cluster, at most a second away."""
        recorder = self._recorder
        is_unfinished = recorder.touched_count or recorder.unconfirmed_drift or recorder.inventory.has_backlog
        return bool(is_unfinished) or not self._listed or self._cluster_check.is_due

    def _settle(self) -> None:
        """Waits for related changes: an apply, its Secret and its status usually come together.

        A transaction costs several times as much as one more object in it, so a busy cluster waits longer.
        """
        settle = self._intervals.settle
        until_next = self._settled_at + BUSY_SETTLE_FACTOR * settle - time.monotonic()
        time.sleep(max(settle, until_next) if self._listed else settle)
        self._settled_at = time.monotonic()

    def _queue(self, handler: Callable[[Any], None], result: object) -> None:
        self._handler_calls.put(partial(handler, result))

    def _in_background(self, pool: DaemonPool, call: Callable[[], Any], handler: Callable[[Future[Any]], None]) -> None:
        pool.submit(call).add_done_callback(partial(self._queue, handler))

    def _run_handlers(self, wait: float) -> bool:
        """Returns whether there were any."""
        try:
            first = self._handler_calls.get(timeout=wait)
        except Empty:
            return False
        first()
        until = time.monotonic() + MAX_HANDLING_SECONDS
        while time.monotonic() < until and not self._handler_calls.empty():
            self._handler_calls.get()()
        return True

    def _on_update(self, update: Update) -> None:
        updater, now = self._reader.updater, timezone.now()
        touched: set[NamespacedName] = set()
        match update:
            case Proven():
                self._freshness.proven(update.listing, update.at)
                return
            case Expired():
                self._freshness.expired(update, now)
                return
            case Changed():
                touched = updater.change(update)
                is_plain_pod = isinstance(update.snapshot, PodSnapshot) and update.snapshot.controller is None
                if not touched and (update.key is None or is_plain_pod):
                    return
            case Listed():
                touched = updater.replace(update)
                if self._freshness.listed(update.listing, now, is_routine=update.is_routine):
                    self._heartbeat.check_now()
            case Failed():
                if self._freshness.failed(update, now):
                    touched = updater.set_gap(update.listing, update.error)
                elif update.listing.essential:
                    self._heartbeat.check_now()
        self._recorder.touch(touched, cluster=True)
        self._applications_changed |= update.listing.kind == APPLICATION

    def _on_heartbeat(self, result: HeartbeatResult) -> None:
        if isinstance(result, ContextMovedError):
            self._start_over = True
        elif isinstance(result, KubeError):
            self._freshness.heartbeat_failed(result, timezone.now())
        else:
            for failure in self._freshness.heartbeat_succeeded(result):
                self._recorder.touch(self._reader.updater.set_gap(failure.listing, failure.error), cluster=True)

    def _diagnose(self) -> None:
        recorder, now = self._recorder, self._reader.connection.now()
        if self._fleet_check.due():
            recorder.touch_fleet_dependants()
        recorder.touch_due(now)
        if not self._listed and self._awaits_lookups():
            return
        # A fresh cluster never waits for the lock, or it would turn stale behind the clusters that are starting.
        is_large = recorder.touched_count > ROWS_PER_COMMIT and self._is_stale(timezone.now())
        if is_large and not _large_pass.acquire(timeout=self._intervals.refresh):
            return  # the next step tries again, after renewing the lease
        try:
            recorder.record(now, confirm=self._read_directly, skew=self._reader.connection.skew)
        finally:
            if is_large:
                _large_pass.release()
        self._refreshes.finish(self._unsaved_refreshes)
        self._unsaved_refreshes = []
        # A stale cluster must not turn fresh with what was known of its controller before the outage.
        if not self._listed or self._is_stale(timezone.now()) or self._cluster_check.due():
            self._diagnose_cluster(now)
            self._store_inventory()
        elif recorder.inventory.has_backlog:
            self._store_inventory()
        if not self._listed and not recorder.unconfirmed_drift:
            self._end_first_poll()

    def _store_inventory(self) -> None:
        """Its backlog gives way to the first verdicts, of this cluster and of any other."""
        self._recorder.inventory.step(is_busy=not self._listed or _large_pass.locked())

    def _awaits_lookups(self) -> bool:
        """Owners, and whether the controller answers, are part of verdicts. Without this wait they are stored twice."""
        self._owners.ask()
        self._certificates.ask()
        awaits_owners = bool(self._owners.under_way) and time.monotonic() < self._started + self._intervals.retry
        return awaits_owners or self._certificates.expects_first_answer

    def _diagnose_cluster(self, now: datetime) -> None:
        for lookup in (self._owners, self._certificates, self._prober):
            lookup.ask()
        self._recorder.record_cluster(now)
        if self._applications_changed:
            self._recorder.publish_applications()
        self._applications_changed = False

    def _end_first_poll(self) -> None:
        self._listed = True
        self._recorder.end_first_poll()
        self._renew_lease(listed_at=timezone.now(), poll_seconds=time.monotonic() - self._started)
        self._refreshes.finish(self._full_refreshes)
        self._full_refreshes = []

    def _take_refreshes(self) -> None:
        problem = "" if self._freshness.can_diagnose else self._freshness.problem(timezone.now())
        if problem:
            self._refreshes.finish(self._full_refreshes + self._unsaved_refreshes, problem)
            self._full_refreshes, self._unsaved_refreshes = [], []
        elif not self._listed:
            return
        for key, pks in self._refreshes.take().items():
            if key == EVERYTHING:
                self._start_over = True  # the next poll answers it
            elif problem:
                self._refreshes.finish(pks, problem)
            elif (namespaces := self._reader.source.namespaces) and key.namespace not in namespaces:
                self._refreshes.finish(pks, "the settings do not cover this namespace")
            else:
                self._read_directly(key, pks)

    def _take_inquiries(self) -> None:
        now, recorder = timezone.now(), self._recorder
        if problem := self._freshness.problem(now):
            self._answerer.take(problem)
        elif self._listed and not (self._is_stale(now) or recorder.touched_count or recorder.unconfirmed_drift):
            self._answerer.take()

    def _read_directly(self, key: NamespacedName, refreshes: list[int] | None = None) -> None:
        handler = partial(self._on_direct_read, key, refreshes or [])
        self._read_in_background(self._reader.direct_read(key), handler)

    def _on_direct_read(self, key: NamespacedName, refreshes: list[int], read: Future[Reread]) -> None:
        if error := read.exception():
            self._refreshes.finish(refreshes, str(as_kube_error(error)))
        else:
            self._recorder.touch(self._reader.updater.reread(read.result()), cluster=True)
            self._unsaved_refreshes += refreshes
        self._recorder.accept_drift(key)

    def _renew_lease(self, **changes: object) -> None:
        """Also saves the cluster's status. `fresh_until` moves forward only after every earlier change is saved."""
        now, tracker = timezone.now(), self._freshness
        problem = tracker.problem(now)
        if problem:
            self._outages.begin(problem)
        status = {
            "error": problem,
            "answers": tracker.is_refusal,  # the cluster is reachable, but refuses the request
            "progress": "" if self._listed else self._progress(),
        }
        if status != self._saved_status:
            changes |= status
        stale = self._is_stale(now)
        all_stored = self._listed and not self._recorder.touched_count
        caught_up = not stale or (
            not self._recorder.unconfirmed_drift and tracker.has_caught_up(self._fresh_until, now)
        )
        proven_at = tracker.proven_at if all_stored and caught_up else None
        if not (self._renewal.due() or changes or (stale and proven_at)):
            return
        if proven_at:
            self._fresh_until = proven_at + timedelta(seconds=self._intervals.freshness)
        freshness = {"seen_at": proven_at, "fresh_until": self._fresh_until} if proven_at else {}
        (self._lease.announce if changes else self._lease.renew)(**changes, **freshness)
        self._saved_status = status
        if proven_at and not problem:
            self._outages.end(proven_at)

    def _progress(self) -> str:
        """Saving the name of every listing would take longer than reading most, and would redraw every open page."""
        if not (awaited := self._freshness.awaited):
            return "Diagnosing"
        current = f"Reading {awaited[0]}"
        return current if self._progress_report.due() else str(self._saved_status.get("progress", current))

    def _is_stale(self, now: datetime) -> bool:
        return self._fresh_until is None or self._fresh_until <= now

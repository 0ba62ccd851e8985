"""Keeps one live cluster's rows current, for as long as its connection and its lease last."""

import time
from concurrent.futures import Future
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import partial

from django.utils import timezone

from dashboard.diagnosis.objects.delivery import APPLICATION
from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.diagnosis.objects.workloads import PodSnapshot
from dashboard.kube.client.errors import KubeError
from dashboard.kube.watch.lister import Changed, Listed
from dashboard.kube.watch.ordering import Reread
from dashboard.kube.watch.reader import Reader
from dashboard.kube.watch.streams import Failed, Proven, Streams, Update, as_kube_error
from dashboard.polling.inbox import Every, Inbox
from dashboard.polling.lease import Lease
from dashboard.polling.live.freshness import Health
from dashboard.polling.live.heartbeat import Beat, ContextMovedError, Heartbeat
from dashboard.polling.live.lookups import Certificates, Owners, Prober
from dashboard.polling.live.refreshes import EVERYTHING, Refreshes
from dashboard.polling.outages import Outages
from dashboard.polling.storage.recorder import Recorder
from dashboard.system.threads import STOPPING, DaemonPool


class LivePoll:
    """Only `run`'s thread touches the cache and the database, and it never waits on the cluster."""

    def __init__(self, lease: Lease, reader: Reader) -> None:
        self._lease = lease
        self._reader = reader
        self._intervals = reader.config.intervals
        self._inbox = Inbox()
        self._recorder = Recorder(lease, reader.cache)
        self._health = Health(reader.listings, self._intervals, self._recorder.has_rows_in)
        self._outages = Outages(lease)
        self._refreshes = Refreshes(lease.cluster)
        self._asked_before_listing = self._refreshes.take(name="").get(EVERYTHING, [])
        self._read_and_unstored: list[int] = []
        self._started = time.monotonic()
        self._listed = self._start_over = False
        self._applications_changed = True
        self._shown: dict[str, object] = {}
        self._fresh_until: datetime | None = None
        self._renewal = Every(self._intervals.heartbeat)
        self._refresh_check = Every(self._intervals.refresh)
        self._fleet_check = Every(self._intervals.fleet)
        self._cluster_check = Every(min(1, self._intervals.heartbeat))

    def run(self) -> None:
        """Returns when the process stops, or when everything must be read anew."""
        reader, cluster, post = self._reader, self._lease.cluster, self._inbox.post
        with ExitStack() as stack:
            self._direct_reads, owners, controllers = (stack.enter_context(DaemonPool(count)) for count in (4, 3, 2))
            self._owners = Owners(reader, self._recorder, self._inbox, owners)
            self._certificates = Certificates(reader, self._recorder, self._inbox, controllers)
            self._probes = Prober(reader, self._recorder, self._inbox, controllers)
            self._certificates.restore(cluster.verdict)
            self._probes.restore()
            self._heartbeat = Heartbeat(
                reader.connection,
                cluster.identity,
                cluster.server,
                self._intervals.heartbeat,
                partial(post, self._on_beat),
            )
            stack.callback(self._heartbeat.stop)
            stack.callback(
                Streams(reader.lister, reader.listings, self._intervals, partial(post, self._on_update)).stop
            )
            while not STOPPING.is_set() and not self._start_over:
                self._step()

    def _step(self) -> None:
        self._inbox.handle(self._intervals.refresh)
        if self._health.can_judge and self._recorder.touched:
            time.sleep(self._intervals.settle)  # an apply, its Secret and its status usually come together
            self._inbox.handle(0)
        if self._start_over:
            return
        if self._refresh_check.due():
            self._take_refreshes()
        if self._health.can_judge:
            self._judge()
        elif self._health.is_refusal and not self._health.awaited and self._cluster_check.due():
            self._recorder.record_cluster(self._reader.connection.now())
        self._report()

    def _on_update(self, update: Update) -> None:
        updater, now = self._reader.updater, timezone.now()
        touched: set[NamespacedName] = set()
        match update:
            case Proven():
                self._health.proven(update.listing, update.at)
                return
            case Changed():
                touched = updater.change(update)
                is_plain_pod = isinstance(update.snapshot, PodSnapshot) and update.snapshot.controller is None
                if not touched and (update.key is None or is_plain_pod):
                    return
            case Listed():
                touched = updater.replace(update)
                if self._health.listed(update.listing, now, is_routine=update.is_routine):
                    self._heartbeat.beat_now()
            case Failed():
                if self._health.failed(update, now):
                    touched = updater.lose(update.listing, update.error)
                elif update.listing.essential:
                    self._heartbeat.beat_now()
        self._recorder.touched |= touched
        self._recorder.cluster_touched = True
        self._applications_changed |= update.listing.kind == APPLICATION

    def _on_beat(self, beat: Beat) -> None:
        if isinstance(beat, ContextMovedError):
            self._start_over = True
        elif isinstance(beat, KubeError):
            self._health.missed_beat(beat, timezone.now())
        else:
            for failure in self._health.beat(beat):
                self._recorder.touched |= self._reader.updater.lose(failure.listing, failure.error)
                self._recorder.cluster_touched = True

    def _judge(self) -> None:
        recorder, now = self._recorder, self._reader.connection.now()
        if self._fleet_check.due():
            recorder.touch_fleet_dependants()
        recorder.touch_due(now)
        if not self._listed and self._awaits_owners():
            return
        if recorder.touched:
            recorder.record(now, confirm=self._read_directly, skew=self._reader.connection.skew)
        self._refreshes.finish(self._read_and_unstored)
        self._read_and_unstored = []
        # A stale cluster must not turn fresh with what was known of its controller before the outage.
        if not self._listed or self._is_stale(timezone.now()) or self._cluster_check.due():
            self._judge_cluster(now)
        if not self._listed and not recorder.suspects:
            self._end_first_poll()

    def _awaits_owners(self) -> bool:
        """Or every start of a poller would store each chain twice: without its owners, and with them."""
        self._owners.ask()
        return bool(self._owners.under_way) and time.monotonic() < self._started + self._intervals.retry

    def _judge_cluster(self, now: datetime) -> None:
        for lookup in (self._owners, self._certificates, self._probes):
            lookup.ask()
        self._recorder.record_cluster(now)
        if self._applications_changed:
            self._recorder.publish_applications()
        self._applications_changed = False

    def _end_first_poll(self) -> None:
        self._listed = True
        self._recorder.end_first_poll()
        self._report(listed_at=timezone.now(), poll_seconds=time.monotonic() - self._started)
        self._refreshes.finish(self._asked_before_listing)
        self._asked_before_listing = []

    def _take_refreshes(self) -> None:
        problem = "" if self._health.can_judge else self._health.problem(timezone.now())
        if problem:
            self._refreshes.finish(self._asked_before_listing + self._read_and_unstored, problem)
            self._asked_before_listing, self._read_and_unstored = [], []
        elif not self._listed:
            return
        for key, pks in self._refreshes.take(max_age=self._intervals.refresh / 2).items():
            if key == EVERYTHING:
                self._start_over = True  # the next poll answers it
            elif problem:
                self._refreshes.finish(pks, problem)
            elif (namespaces := self._reader.source.namespaces) and key.namespace not in namespaces:
                self._refreshes.finish(pks, "the settings do not cover this namespace")
            else:
                self._read_directly(key, pks)

    def _read_directly(self, key: NamespacedName, refreshes: list[int] | None = None) -> None:
        then = partial(self._on_direct_read, key, refreshes or [])
        self._inbox.send_out(self._direct_reads, self._reader.direct_read(key), then)

    def _on_direct_read(self, key: NamespacedName, refreshes: list[int], read: Future[Reread]) -> None:
        if error := read.exception():
            self._refreshes.finish(refreshes, str(as_kube_error(error)))
        else:
            self._recorder.touched |= self._reader.updater.reread(read.result())
            self._read_and_unstored += refreshes
            self._recorder.cluster_touched = True
        self._recorder.stop_holding(key)

    def _report(self, **changes: object) -> None:
        """Renews the lease and, by as much as has been both proven and stored, the cluster's freshness."""
        now, health = timezone.now(), self._health
        awaited, problem = health.awaited, health.problem(now)
        if problem:
            self._outages.cannot_read(problem)
        shown = {
            "error": problem,
            "answers": health.is_refusal,
            "progress": "" if self._listed else f"Reading {awaited[0]}" if awaited else "Diagnosing",
        }
        if shown != self._shown:
            changes |= shown
        stale = self._is_stale(now)
        all_stored = self._listed and not self._recorder.touched
        caught_up = not stale or (not self._recorder.suspects and health.has_caught_up(self._fresh_until, now))
        proven_at = health.proven_at if all_stored and caught_up else None
        if not (self._renewal.due() or changes or (stale and proven_at)):
            return
        if proven_at:
            self._fresh_until = proven_at + timedelta(seconds=self._intervals.freshness)
        freshness = {"seen_at": proven_at, "fresh_until": self._fresh_until} if proven_at else {}
        (self._lease.announce if changes else self._lease.renew)(**changes, **freshness)
        self._shown = shown
        if proven_at and not problem:
            self._outages.was_read(proven_at)

    def _is_stale(self, now: datetime) -> bool:
        return self._fresh_until is None or self._fresh_until <= now

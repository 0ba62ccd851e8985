"""Decides which clusters a poll worker reads, and runs a poller thread for each."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import wait
from typing import TypeVar
from uuid import uuid4

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connections
from django.db.models import F
from django.utils import timezone

from dashboard.config import Config
from dashboard.errors import UsageError
from dashboard.kube.client.connection import Connection
from dashboard.kube.client.errors import KubeError
from dashboard.kube.sources import Source
from dashboard.kube.watch.reader import Reader
from dashboard.models import Cluster
from dashboard.polling import dumps, registration
from dashboard.polling.lease import Lease, LeaseLostError, claimable
from dashboard.polling.live import refreshes
from dashboard.polling.live.poll import LivePoll
from dashboard.polling.storage.timeline import Outages
from dashboard.system.database import return_connection_to_pool
from dashboard.system.threads import STOPPING, DaemonPool, Every

log = logging.getLogger(__name__)
Result = TypeVar("Result")


class Pollers:
    """The pollers of one worker. Beat has every poll worker call `claim` once in each sweep."""

    def __init__(self) -> None:
        self.limit = float("inf")  # of clusters
        self._id = uuid4().hex
        self._threads: dict[str, threading.Thread] = {}  # by the cluster's slug
        self._registered = False
        self._lock = threading.Lock()

    def register(self) -> None:
        """Happens once, so that old and new workers do not undo each other's settings in a rolling upgrade."""
        if not self._registered:
            registration.register(registration.sources())
            self._registered = True

    def claim(self) -> None:
        with self._lock:
            self._threads = {slug: thread for slug, thread in self._threads.items() if thread.is_alive()}
            try:
                self.register()
                for slug in list(claimable().values_list("slug", flat=True)) if self._has_room() else ():
                    self._acquire(slug)
                while self._has_room() and self._take_over_one():
                    pass
            except (DatabaseError, InterfaceError) as error:
                log.warning("No cluster can be claimed, because the database failed (%s)", type(error).__name__)
            finally:  # only now, because busy pollers would slow down the remaining claims
                for thread in self._threads.values():
                    if thread.ident is None:
                        thread.start()

    def join(self) -> None:
        """Waits until every poller has seen STOPPING and released its lease."""
        with self._lock:
            for thread in self._threads.values():
                thread.join()

    def _has_room(self) -> bool:
        return len(self._threads) < min(self.limit, len(registration.sources()))

    def _take_over_one(self) -> bool:
        """Takes a cluster from the busiest worker that has at least two more than this one, which evens them out."""
        # Clusters that cannot be read are claimed and released all the time. Counting them would move healthy ones.
        held = Cluster.objects.shown().filter(lease_until__gt=timezone.now(), error="")
        # Those that are not listed yet come first, since moving them wastes the least.
        held = held.order_by(F("fresh_until").asc(nulls_first=True))
        by_worker = defaultdict(list)
        for worker, slug in held.exclude(lease_holder__in=("", self._id)).values_list("lease_holder", "slug"):
            by_worker[worker].append(slug)
        for worker, slugs in sorted(by_worker.items(), key=lambda item: -len(item[1])):
            if len(slugs) >= len(self._threads) + 2 and any(self._acquire(slug, worker) for slug in slugs):
                return True
        return False

    def _acquire(self, slug: str, take_over_from: str = "") -> bool:
        source = registration.sources().get(slug)
        if source is None or slug in self._threads or not self._has_room() or STOPPING.is_set():
            return False
        lease = Lease.acquire(slug, settings.SEALBOARD.intervals.lease, self._id, take_over_from)
        if lease:
            self._threads[slug] = threading.Thread(target=_run_poller, args=(lease, source), name=slug, daemon=True)
        return lease is not None


class _ReleasedError(Exception):
    """The poller has already released its lease, and only has to end."""


def _run_poller(lease: Lease, source: Source) -> None:
    """Ends on any fault that it cannot recover from. A later `claim` then starts a new poller."""
    try:
        _poll_until_stopped(lease, source, settings.SEALBOARD)
    except (LeaseLostError, _ReleasedError):
        pass
    except (DatabaseError, InterfaceError) as error:
        name = type(error).__name__
        log.warning("%s: the database failed (%s); polling starts again once it is back", source.name, name)
    finally:
        connections.close_all()


def _poll_until_stopped(lease: Lease, source: Source, config: Config) -> None:
    try:
        while not STOPPING.is_set():
            (_poll_dump if source.dump else _poll_live)(lease, source, config)
            lease.reload()
        lease.release()
    except (KubeError, UsageError) as error:
        _give_up(lease, config, str(error))
    except (LeaseLostError, _ReleasedError, DatabaseError, InterfaceError):
        raise
    except Exception:
        log.exception("%s: polling failed", source.name)
        _give_up(lease, config, "polling failed inside Sealboard; its log has the details")


def _poll_dump(lease: Lease, source: Source, config: Config) -> None:
    version = dumps.file_version(source)
    cache = _while_renewing(lease, config, lambda: dumps.load(source, config))
    Outages(lease).end(timezone.now())
    dumps.follow_dump(lease, source, config, cache, version)


def _poll_live(lease: Lease, source: Source, config: Config) -> None:
    cluster = lease.cluster
    with _while_renewing(lease, config, lambda: Connection(source, config.intervals.request)) as connection:
        if not cluster.identity:
            if not registration.pin(lease, _while_renewing(lease, config, connection.identity), connection.server):
                raise _ReleasedError
        elif other := _while_renewing(
            lease, config, lambda: connection.other_identity(cluster.identity, cluster.server)
        ):
            _give_up(lease, config, "its context points at another cluster now", changed_identity=other)
            raise _ReleasedError
        cluster.server = connection.server
        lease.announce(changed_identity="", server=cluster.server)
        LivePoll(lease, Reader(connection, source, config, cluster.identity)).run()


def _while_renewing(lease: Lease, config: Config, call: Callable[[], Result]) -> Result:
    """Renews the lease during a call that may outlast it: to a credential plugin, a dead server or a large file."""
    renewal = Every(config.intervals.heartbeat)
    with DaemonPool(1) as pool:
        future = pool.submit(call)
        return_connection_to_pool()
        while wait([future], config.intervals.refresh).not_done:
            if STOPPING.is_set():
                lease.release()
                raise _ReleasedError
            if renewal.due():
                lease.renew()
                return_connection_to_pool()
    return future.result()


def _give_up(lease: Lease, config: Config, reason: str, **changes: str) -> None:
    if not Outages(lease).begin(reason) and reason != lease.cluster.error:
        log.warning("%s still cannot be read: %s", lease.cluster.slug, reason)
    lease.release(config.intervals.retry, error=reason, answers=False, **changes)
    refreshes.waiting(lease.cluster).update(done_at=timezone.now(), error=reason)

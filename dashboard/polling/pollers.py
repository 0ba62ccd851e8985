"""The long-lived task that polls one cluster."""

import logging
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from typing import TypeVar

from django.conf import settings
from django.db import DatabaseError, InterfaceError
from django.utils import timezone

from dashboard.config import Config
from dashboard.errors import UsageError
from dashboard.kube.client.connection import Connection, KubeError
from dashboard.kube.sources import Source
from dashboard.kube.watch.reader import Reader
from dashboard.polling import dumps, registration
from dashboard.polling.inbox import Every
from dashboard.polling.lease import Lease, LeaseLostError
from dashboard.polling.live import refreshes
from dashboard.polling.live.poll import LivePoll
from dashboard.polling.outages import Outages
from dashboard.system.threads import STOPPING, DaemonPool

log = logging.getLogger(__name__)
Result = TypeVar("Result")


class _GivenUpError(Exception):
    """This poller has nothing more to do, and has already said why."""


def poll(slug: str) -> None:
    """Ends on any trouble that it cannot ride out. The sweep then starts another."""
    config: Config = settings.SEALBOARD
    source = registration.sources().get(slug)
    try:
        if source and not STOPPING.is_set() and (lease := Lease.acquire(slug, config.intervals.lease)):
            with suppress(LeaseLostError, _GivenUpError):
                _hold(lease, source, config)
    except (DatabaseError, InterfaceError) as error:
        log.warning("%s: the database failed (%s); polling starts again once it is back", slug, type(error).__name__)


def _hold(lease: Lease, source: Source, config: Config) -> None:
    try:
        while not STOPPING.is_set():
            (_poll_dump if source.dump else _poll_live)(lease, source, config)
            lease.reload()
        lease.release()
    except (KubeError, UsageError) as error:
        _give_up(lease, config, str(error))
    except (LeaseLostError, _GivenUpError, DatabaseError, InterfaceError):
        raise
    except Exception:
        log.exception("%s: polling failed", source.name)
        _give_up(lease, config, "polling failed inside Sealboard; its log has the details")


def _poll_dump(lease: Lease, source: Source, config: Config) -> None:
    version = dumps.file_version(source)
    cache = _while_renewing(lease, config, lambda: dumps.load(source, config))
    Outages(lease).was_read(timezone.now())
    dumps.follow_dump(lease, source, config, cache, version)


def _poll_live(lease: Lease, source: Source, config: Config) -> None:
    cluster = lease.cluster
    with _while_renewing(lease, config, lambda: Connection(source, config.intervals.request)) as connection:
        if not cluster.identity:
            if not registration.pin(lease, _while_renewing(lease, config, connection.identity), connection.server):
                raise _GivenUpError
        elif other := _while_renewing(
            lease, config, lambda: connection.other_identity(cluster.identity, cluster.server)
        ):
            _give_up(lease, config, "its context points at another cluster now", changed_identity=other)
            raise _GivenUpError
        cluster.server = connection.server
        lease.announce(changed_identity="", server=cluster.server)
        LivePoll(lease, Reader(connection, source, config, cluster.identity)).run()


def _while_renewing(lease: Lease, config: Config, call: Callable[[], Result]) -> Result:
    """A credential plugin, a dead server or a large file can take longer than the lease."""
    renewal = Every(config.intervals.heartbeat)
    with DaemonPool(1) as pool:
        future = pool.submit(call)
        while wait([future], config.intervals.refresh).not_done:
            if STOPPING.is_set():
                lease.release()
                raise _GivenUpError
            if renewal.due():
                lease.renew()
    return future.result()


def _give_up(lease: Lease, config: Config, reason: str, **changes: str) -> None:
    if not Outages(lease).cannot_read(reason) and reason != lease.cluster.error:
        log.warning("%s still cannot be read: %s", lease.cluster.slug, reason)
    lease.release(config.intervals.retry, error=reason, answers=False, **changes)
    refreshes.waiting(lease.cluster).update(done_at=timezone.now(), error=reason)

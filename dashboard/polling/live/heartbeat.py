"""Checks at regular intervals that the cluster answers, and that it is still the same cluster."""

import threading
from collections.abc import Callable
from datetime import datetime

from django.utils import timezone

from dashboard.kube.client.connection import METADATA_LIST, Connection
from dashboard.kube.client.errors import KubeError
from dashboard.kube.watch.lister import entries_of
from dashboard.kube.watch.resources import SEALED_SECRETS
from dashboard.kube.watch.streams import as_kube_error
from dashboard.models import Cluster


class ContextMovedError(Exception):
    """The context, or its address, may point at another cluster now."""


HeartbeatResult = datetime | KubeError | ContextMovedError  # on success, the time at which the check began


class Heartbeat:
    def __init__(
        self, connection: Connection, cluster: Cluster, seconds: float, deliver: Callable[[HeartbeatResult], None]
    ) -> None:
        self._connection = connection
        self._pinned = (cluster.identity, cluster.server)
        self._seconds = seconds
        self._deliver = deliver
        self._namespaces: list[str | None] = list(connection.source.namespaces or [None])
        self._wanted = threading.Event()
        self._stopped = False
        threading.Thread(target=self._run, daemon=True, name="heartbeat").start()

    def check_now(self) -> None:
        self._wanted.set()

    def stop(self) -> None:
        self._stopped = True
        self._wanted.set()

    def _run(self) -> None:
        while not self._stopped:
            self._wanted.clear()
            self._deliver(self._check())
            self._wanted.wait(self._seconds)

    def _check(self) -> HeartbeatResult:
        started = timezone.now()
        try:
            if self._connection.context_has_moved() or self._connection.other_identity(*self._pinned):
                return ContextMovedError()
            self._list_one()
        except Exception as error:
            return as_kube_error(error)
        return started

    def _list_one(self) -> None:
        """A list reaches etcd. A watch may be served from the API server's cache, and so proves less."""
        for tries_left in reversed(range(len(self._namespaces))):
            try:
                path = SEALED_SECRETS.path(self._namespaces[0])
                answer = self._connection.request("GET", path, query={"limit": 1}, accept=METADATA_LIST)
                entries_of(answer, SEALED_SECRETS)
                return
            except KubeError as error:
                if error.status != 403 or not tries_left:
                    raise
                self._namespaces.append(self._namespaces.pop(0))  # try the next namespace, and start there next time

"""A worker's own connections, each checked against the cluster that a plan was made for."""

from contextlib import ExitStack

from django.conf import settings

from dashboard.actions.execution.claimed_action import StopError
from dashboard.errors import UsageError
from dashboard.kube.client.connection import Connection
from dashboard.models import Cluster
from dashboard.polling.registration import sources


class Clusters(ExitStack):
    """Lives for one turn of one task, so that the members of a bulk action share a connection."""

    def __init__(self) -> None:
        super().__init__()
        self._connections: dict[str, Connection] = {}

    def connect(self, cluster: Cluster, identity: str) -> Connection:
        if cluster.slug not in self._connections:
            self._connections[cluster.slug] = self.enter_context(_open(cluster.slug))
        connection = self._connections[cluster.slug]
        if connection.other_identity(identity, cluster.server):
            raise StopError(f"for the worker, {cluster} is not the cluster that it was planned for")
        return connection


def _open(slug: str) -> Connection:
    try:
        source = sources().get(slug)
        if source is None:
            raise StopError(f"the worker's settings do not name {slug}")
        if source.dump or source.read_only:
            raise StopError(f"for the worker, {slug} is read-only")
        return Connection(source, settings.SEALBOARD.intervals.request)
    except UsageError as error:
        raise StopError(f"the worker has no access to {slug}: {error}", refused=False) from None

"""One complete read of a source, for the commands that need no server."""

from msgspec import structs

from dashboard.config import Config
from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.errors import UsageError
from dashboard.files.dumps import read_dump
from dashboard.kube.sources import Source


def survey(source: Source, config: Config) -> ClusterCache:
    """Diagnose the result as of `cache.info.taken_at`, which is by the cluster's own clock."""
    if source.dump:
        return read_dump(source.dump, source.name, config)
    # Imported late: the client takes most of a second to load, and a dump does not need it.
    from dashboard.kube.client.connection import Connection, KubeError
    from dashboard.kube.watch.reader import Reader

    try:
        with Connection(source, config.intervals.request) as connection:
            reader = Reader(connection, source, config)
            reader.read_all()
            reader.cache.info = structs.replace(reader.cache.info, taken_at=connection.now())
            return reader.cache
    except KubeError as error:
        raise UsageError(f"{source.name}: {error}") from error

"""Keeps a dump's rows in step with its file. A dump does not go stale with age: pages show when it was taken."""

import time
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from dashboard.config import Config
from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.errors import UsageError
from dashboard.files.documents import STDIN
from dashboard.files.dumps import read_dump
from dashboard.files.walk import files_under
from dashboard.kube.sources import Source
from dashboard.polling.inquiries.answering import Answerer
from dashboard.polling.lease import Lease
from dashboard.polling.open_requests import open_requests
from dashboard.polling.storage.recorder import Recorder
from dashboard.system.database import return_connection_to_pool
from dashboard.system.threads import STOPPING, Every

_read_ahead: dict[str, tuple[object, ClusterCache]] = {}  # by cluster, with the version of its file


def read_ahead(source: Source, config: Config) -> None:
    """Reads a dump at start-up, so that a bad file stops the start with its reason. The first poll reuses it."""
    _read_ahead[source.name] = file_version(source), read_dump(source.dump, source.name, config)


def load(source: Source, config: Config) -> ClusterCache:
    if source.dump == STDIN:  # standard input can be read only once
        if source.name not in _read_ahead:
            read_ahead(source, config)
        return _read_ahead[source.name][1]
    version, cache = _read_ahead.pop(source.name, (None, None))
    return cache if cache and version == file_version(source) else read_dump(source.dump, source.name, config)


def record_dump(lease: Lease, cache: ClusterCache) -> Recorder:
    started = time.monotonic()
    taken_at = cache.info.taken_at or timezone.now()
    recorder = Recorder(lease, cache)
    recorder.touch(cache.sealed_keys())
    recorder.record(taken_at)
    recorder.record_cluster(taken_at)
    recorder.publish_applications()
    recorder.inventory.step()
    while recorder.inventory.has_backlog:
        recorder.inventory.step()
    recorder.end_first_poll()
    lease.announce(
        identity=cache.info.identity,
        listed_at=timezone.now(),
        seen_at=taken_at,
        poll_seconds=time.monotonic() - started,
        error="",
    )
    return recorder


def follow_dump(lease: Lease, source: Source, config: Config, cache: ClusterCache, version: object) -> None:
    """Returns when the process stops or the file has changed."""
    intervals = config.intervals
    recorder = record_dump(lease, cache)
    renewal, fleet_check = Every(intervals.heartbeat), Every(min(1, intervals.fleet))
    answerer = Answerer(lease.cluster, source, cache, recorder)
    while True:
        answerer.store_answers()
        if open_requests.exist_for(lease.cluster, max_age=intervals.refresh / 2):
            answerer.take()
        if fleet_check.due():
            recorder.touch_fleet_dependants()
            recorder.record(cache.info.taken_at or timezone.now())
        if renewal.due():
            if file_version(source) != version:
                return
            lease.renew(fresh_until=timezone.now() + timedelta(seconds=intervals.freshness))
        return_connection_to_pool()
        if STOPPING.wait(intervals.refresh):
            return


def file_version(source: Source) -> object:
    path = Path(source.dump)
    try:
        files = files_under(source.dump) if path.is_dir() else [source.dump]
        return {file: Path(file).stat().st_mtime_ns for file in files}
    except (OSError, UsageError):
        return None

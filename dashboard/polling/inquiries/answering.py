"""Takes a cluster's inquiries, and stores their answers. The work is done in other threads, so no poll waits for it."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec
from django.db import connection as database
from django.utils import timezone

from dashboard.checks.requests import MAX_ANSWER_BYTES
from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.errors import UsageError
from dashboard.kube.client.connection import Connection
from dashboard.kube.sources import Source
from dashboard.models import Cluster, Inquiry
from dashboard.polling.inquiries.checking import MIN_SECONDS, Checker, CheckInquiry
from dashboard.polling.inquiries.verifying import VerifyAnswer, VerifyInquiry, verify
from dashboard.polling.storage.recorder import Recorder
from dashboard.system.database import return_connection_to_pool
from dashboard.system.threads import in_thread

log = logging.getLogger(__name__)

MAX_CHECKS = 3  # in one process, since each copies a cache and competes with the pollers for the processor
MAX_RUNNING = MAX_CHECKS + 1  # in one cluster, so that a verification need not wait for a check

_checks = threading.BoundedSemaphore(MAX_CHECKS)


@dataclass
class Answerer:
    """Only the poller's thread calls it. Requests to a controller wait their turn with the poller's own probes."""

    _cluster: Cluster
    _source: Source
    _cache: ClusterCache
    _recorder: Recorder
    _connection: Connection | None = None  # None for a dump
    _running: dict[int, Future[tuple[object, str]]] = field(default_factory=dict)

    def store_answers(self) -> None:
        for pk in [pk for pk, future in self._running.items() if future.done()]:
            self._store(pk, self._running.pop(pk))

    def take(self, problem: str = "") -> None:
        """Call it only when every change in the cache has been recorded. With a `problem`, it refuses them all."""
        cluster = self._cluster
        held, now = Inquiry.objects.filter(cluster=cluster, cluster__lease_epoch=cluster.lease_epoch), timezone.now()
        for pk, kind, due_at in held.filter(done_at=None).order_by("pk").values_list("pk", "kind", "due_at"):
            if (seconds := (due_at - now).total_seconds()) <= 0:
                held.filter(pk=pk).delete()  # its web process was killed
            elif problem:
                Inquiry.finish(pk, error="Sealboard has no current evidence from the cluster", status=503)
            elif pk in self._running:
                continue
            elif kind != Inquiry.Kind.VERIFY and seconds < MIN_SECONDS:
                Inquiry.finish(pk, error="the workers are busy with other checks", status=429)
            elif len(self._running) < MAX_RUNNING:
                self._start(pk, kind, seconds)

    def _start(self, pk: int, kind: str, seconds: float) -> None:
        if kind == Inquiry.Kind.VERIFY:
            connection = self._connection if self._source.probe else None
            controllers, intervals = self._cache.controllers(), self._cache.config.intervals
            work = partial(verify, connection=connection, controllers=controllers, intervals=intervals)
            self._running[pk] = in_thread(partial(_answer, pk, VerifyInquiry, work))
        elif _checks.acquire(blocking=False):
            try:
                checker = Checker(self._cluster, self._source, self._cache, self._recorder, self._connection, seconds)
                run = checker.diff if kind == Inquiry.Kind.DIFF else checker.check
                self._running[pk] = in_thread(partial(_answer, pk, CheckInquiry, run))
            except BaseException:
                _checks.release()
                raise
            self._running[pk].add_done_callback(lambda _: _checks.release())

    def _store(self, pk: int, future: Future[tuple[object, str]]) -> None:
        if isinstance(error := future.exception(), UsageError):
            Inquiry.finish(pk, error=str(error), status=422)
        elif error:
            log.error("%s: an inquiry could not be answered", self._source.name, exc_info=error)
            Inquiry.finish(pk, error="an internal error stopped it; see the worker's log", status=500)
        else:
            answer, text = future.result()
            Inquiry.finish(pk, answer_json=text)
            if isinstance(answer, VerifyAnswer) and answer.certificate:
                self._recorder.touch(self._cache.set_certificate(answer.controller, answer.certificate), cluster=True)


def _answer(pk: int, type: type[Any], work: Callable[[Any], object]) -> tuple[object, str]:
    """Also returns the answer as JSON, so that encoding it can neither delay nor stop the poller."""
    try:
        body = Inquiry.objects.filter(pk=pk).values_list("body_json", flat=True).first()
        return_connection_to_pool()
        answer = work(msgspec.json.decode(body, type=type)) if body else None
    finally:
        database.close()
    if len(encoded := msgspec.json.encode(answer)) > MAX_ANSWER_BYTES:
        raise UsageError(f"the answer would be larger than {MAX_ANSWER_BYTES >> 20} MiB; ask about less at once")
    return answer, encoded.decode()

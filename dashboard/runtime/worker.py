"""A Celery worker with threads, for one kind of work."""

import socket
import time
from typing import Any

from celery import bootsteps
from celery.worker import state
from django.conf import settings

from dashboard.celery import ACTIONS, CHORES, POLLS, app
from dashboard.notify.channels import check_destinations
from dashboard.polling import registration
from dashboard.runtime.probes import Probes, Pulse
from dashboard.runtime.supervisor import TICK, Parts, supervise

QUEUES = {"polls": [POLLS], "actions": [ACTIONS, CHORES]}
# The event loop sends what the pool's threads acknowledge only when it wakes, and takes no more messages until then.
WAKE_SECONDS = 0.2
_pulse = Pulse(patience=15)


class _KeepPulse(bootsteps.StartStopStep):
    """Started with each connection to the broker, and stopped when it is lost."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None

    def start(self, parent: Any) -> None:
        self._timer = parent.timer.call_repeatedly(WAKE_SECONDS, _pulse.beat)

    def stop(self, parent: Any) -> None:
        if self._timer:
            self._timer.cancel()


def run(work: str, threads: int, listener: socket.socket | None) -> int:
    clusters = registration.sources()  # a bad kubeconfig stops start-up with its reason
    if CHORES in QUEUES[work]:
        check_destinations(settings.SEALBOARD.alerts)
    # A poll never ends, so a message that a full worker took in advance would wait there for good.
    app.conf.worker_disable_prefetch = True
    app.steps["consumer"].add(_KeepPulse)
    worker = app.WorkController(
        queues=QUEUES[work], concurrency=threads, without_heartbeat=True, without_mingle=True, without_gossip=True
    )
    parts: Parts = {"worker": worker.start, **Probes("worker", _pulse, uses_database=True).as_parts(listener)}
    return supervise(f"a worker for {work} with {threads} threads; clusters: {', '.join(clusters)}", parts, _finish)


def _finish() -> None:
    state.should_stop = 0  # type: ignore[assignment]  # the exit code, as Celery's own signal handler sets it
    while state.active_requests:
        time.sleep(TICK)

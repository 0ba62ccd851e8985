"""Celery's beat. It keeps no state, and a second one only sends messages that find nothing to do."""

import logging
import socket
from typing import Any

from celery.beat import Scheduler, Service
from celery.signals import after_task_publish
from django.db import connection

from dashboard.celery import CHORES, POLLS, app
from dashboard.config import Config
from dashboard.runtime.probes import HealthProbes
from dashboard.runtime.supervisor import Component, supervise

log = logging.getLogger(__name__)
MAX_WAITING_CHORES = 100
QUICK_SWEEPS = ("claim_clusters", "sweep_actions")


class BoundedScheduler(Scheduler):
    """Skips a chore while the queue is full. Expiry is no bound, since only a worker discards an expired message."""

    def adjust(self, n: float, drift: float = 0) -> float:
        """Celery would wake 10 ms before each task and spin until it is due, which was a third of an idle server."""
        return n

    def apply_async(self, entry: Any, producer: Any = None, advance: bool = True, **options: Any) -> Any:
        if entry.options["queue"] == POLLS:
            # Celery does not declare a broadcast for its sender. Kombu's Redis transport would then fill a list.
            producer.maybe_declare(app.amqp.queues[POLLS].exchange)
        elif producer.channel.queue_declare(CHORES).message_count >= MAX_WAITING_CHORES:
            return None
        return super().apply_async(entry, producer, advance, **options)


class LocalScheduler(BoundedScheduler):
    """For a broker in memory, whose only worker is in this process. A quick sweep costs less than a message for it."""

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        if entry.name not in QUICK_SWEEPS:
            super().apply_entry(entry, producer)
            return
        try:
            app.tasks[entry.task].run()
        except Exception:
            log.exception("%s failed, and will be tried again at the next sweep", entry.name)
        finally:
            if connection.errors_occurred:
                connection.close()


def run(config: Config, listener: socket.socket | None) -> int:
    probes = HealthProbes("beat", max_pause=config.intervals.sweep + 15, uses_database=False)
    after_task_publish.connect(probes.note_activity)
    return supervise("beat", [component(), *probes.components(listener)])


def component(scheduler: type[Scheduler] = BoundedScheduler) -> Component:
    beat = Service(app, scheduler_cls=scheduler)
    return Component("beat", beat.start, beat.stop)

"""Celery's tasks. Each is a thin call into the code that does the work."""

import threading
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from dashboard.actions.execution import worker
from dashboard.celery import app
from dashboard.notify import delivering
from dashboard.notify.alerts import sweep
from dashboard.polling import retention
from dashboard.polling.pollers import Pollers

pollers = Pollers()
delivery_slots = threading.Semaphore(0)  # runtime/worker.py adds the slots, since it knows the number of threads


@app.task
def claim_clusters() -> None:
    pollers.claim()


@app.task
def sweep_actions() -> None:
    worker.sweep()


@app.task
def run_action(pk: str) -> None:
    worker.run_action(pk)


@app.task
def run_bulk(pk: str) -> None:
    worker.run_bulk(pk)


@app.task
def prune() -> None:
    before = timezone.now() - timedelta(days=settings.SEALBOARD.retention_days)
    retention.prune(before)
    delivering.prune(before)


@app.task
def sweep_messages() -> None:
    sweep.queue_alerts()
    delivering.wake_senders()


@app.task
def deliver_alert(pk: str) -> None:
    _deliver(delivering.deliver_alert, pk)


@app.task
def deliver_reply(pk: str) -> None:
    _deliver(delivering.deliver_reply, pk)


def _deliver(send: Callable[[str], None], pk: str) -> None:
    if delivery_slots.acquire(blocking=False):  # otherwise the row stays due, and the next sweep finds it
        try:
            send(pk)
        finally:
            delivery_slots.release()

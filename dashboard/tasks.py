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
# Actions share a worker's threads with these tasks, which can be slow and would otherwise take them all.
delivery_slots = threading.Semaphore(0)  # runtime/worker.py adds the slots, since it knows the number of threads
_alert_sweep_slot = threading.Semaphore()
_claim_slot = threading.Semaphore()


@app.task
def claim_clusters() -> None:
    _run_if_free(_claim_slot, pollers.claim)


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
    retention.prune(timezone.now() - timedelta(days=settings.SEALBOARD.retention_days))


@app.task
def sweep_messages() -> None:
    _run_if_free(_alert_sweep_slot, sweep.queue_alerts)
    delivering.wake_senders()


@app.task
def deliver_alert(pk: str) -> None:
    _run_if_free(delivery_slots, delivering.deliver_alert, pk)


@app.task
def deliver_reply(pk: str) -> None:
    _run_if_free(delivery_slots, delivering.deliver_reply, pk)


def _run_if_free(slots: threading.Semaphore, work: Callable[..., None], *args: str) -> None:
    """Skipping loses nothing, because the next sweep sends the task again."""
    if slots.acquire(blocking=False):
        try:
            work(*args)
        finally:
            slots.release()

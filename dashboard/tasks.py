"""Celery's tasks. Each is a thin call into the code that does the work."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from dashboard.actions.execution import worker
from dashboard.celery import POLLS, app, empty, wake
from dashboard.notify import delivering
from dashboard.notify.alerts import sweep
from dashboard.polling import pollers, registration, retention
from dashboard.polling.lease import without_lease


@app.task
def start_pollers() -> None:
    registration.register(registration.sources())
    empty(POLLS)  # or it grows for as long as every poll worker is full
    for slug in without_lease().values_list("slug", flat=True):
        wake("poll", slug, queue=POLLS)


@app.task
def poll(slug: str) -> None:
    pollers.poll(slug)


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
    delivering.deliver_alert(pk)


@app.task
def deliver_reply(pk: str) -> None:
    delivering.deliver_reply(pk)

import logging
import os
from contextlib import suppress
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
log = logging.getLogger(__name__)

# A poll holds its thread for good, so actions and chores have queues of their own.
QUEUES = POLLS, ACTIONS, CHORES = ("polls", "actions", "chores")

app = Celery("sealboard", include=["dashboard.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")


def wake(task: str, *args: Any, queue: str = CHORES) -> None:
    """Tells a worker about a row that is already stored. If the message is lost, a sweep finds the row."""
    try:
        app.send_task(f"dashboard.tasks.{task}", args, queue=queue, expires=60)
    except OperationalError:
        log.warning("The broker is unreachable; %s waits for the next sweep", task)


def empty(queue: str) -> None:
    """For a sweep that sends everything again. A message expires only once a worker takes it."""
    if app.conf.broker_url.startswith("memory:"):
        return  # `serve` has a thread for every message, and that queue's purge takes no lock
    with app.connection_or_acquire() as broker, suppress(OperationalError, *broker.connection_errors):
        broker.ensure_connection(max_retries=0).default_channel.queue_purge(queue)

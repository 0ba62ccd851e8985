import threading
from collections.abc import Callable
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        connection_created.connect(_limit_idle_transactions)
        connection_created.connect(_queue_sqlite_writers)


def _limit_idle_transactions(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """A process that freezes in a transaction would keep its locks, and so a cluster or a job, for good."""
    if connection.vendor == "postgresql":
        intervals = settings.SEALBOARD.intervals
        limit = str(int(max(intervals.lease, intervals.action_lease) * 1000))
        with connection.cursor() as cursor:  # not an option of the connection, which PgBouncer would refuse
            cursor.execute("SELECT set_config('idle_in_transaction_session_timeout', %s, false)", [limit])


_next_writer = threading.Lock()


def _queue_sqlite_writers(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "sqlite" and _wait_in_queue not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _wait_in_queue)


def _wait_in_queue(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
    """SQLite has one write lock and no queue for it, so only one thread of this process at a time asks for it."""
    takes_lock = sql.startswith(("BEGIN", "INSERT", "UPDATE", "DELETE"))
    queued = takes_lock and not context["connection"].connection.in_transaction and _next_writer.acquire(timeout=20)
    try:
        return execute(sql, params, many, context)
    finally:
        if queued:
            _next_writer.release()

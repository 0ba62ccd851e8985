from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        connection_created.connect(_limit_idle_transactions)


def _limit_idle_transactions(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """A process that freezes in a transaction would keep its locks, and so a cluster or a job, for good."""
    if connection.vendor == "postgresql":
        intervals = settings.SEALBOARD.intervals
        limit = str(int(max(intervals.lease, intervals.action_lease) * 1000))
        with connection.cursor() as cursor:  # not an option of the connection, which PgBouncer would refuse
            cursor.execute("SELECT set_config('idle_in_transaction_session_timeout', %s, false)", [limit])

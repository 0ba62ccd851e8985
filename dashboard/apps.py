from django.apps import AppConfig
from django.db.backends.signals import connection_created

from dashboard.system.database import prepare_connection


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        connection_created.connect(prepare_connection)

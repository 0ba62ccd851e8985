"""Tells a poller whether a refresh or an inquiry waits for it. The pollers of a process share one query."""

import time
from functools import cached_property
from typing import Any

from django.db import connection

from dashboard.models import Cluster, Inquiry, Refresh


class OpenRequests:
    def __init__(self) -> None:
        self._checked_at = 0.0
        self._clusters: set[int] = set()

    def exist_for(self, cluster: Cluster, max_age: float) -> bool:
        """The answer may be `max_age` seconds old."""
        if time.monotonic() - self._checked_at >= max_age:
            self._checked_at = time.monotonic()
            with connection.cursor() as cursor:
                cursor.execute(*self._sql)
                self._clusters = {pk for (pk,) in cursor.fetchall()}
        return cluster.pk in self._clusters

    @cached_property
    def _sql(self) -> tuple[str, tuple[Any, ...]]:
        """Compiled once, since compiling it takes longer than running it."""
        refreshes = Refresh.objects.filter(done_at=None).values_list("cluster")
        inquiries = Inquiry.objects.filter(done_at=None).values_list("cluster")
        return refreshes.union(inquiries, all=True).query.sql_with_params()


open_requests = OpenRequests()

"""Hands a poller the requests for direct reads. Each must be answered by a read that began after it was stored."""

from collections import defaultdict

from django.db.models import QuerySet
from django.utils import timezone

from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.models import Cluster, Refresh

EVERYTHING = NamespacedName("", "")  # a request to list the whole cluster again
MAX_AT_ONCE = 500


def waiting(cluster: Cluster) -> QuerySet[Refresh]:
    """The unanswered requests. There are none for a caller whose lease has passed to another poller."""
    return Refresh.objects.filter(cluster_id=cluster.pk, cluster__lease_epoch=cluster.lease_epoch, done_at=None)


class Refreshes:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._taken: set[int] = set()

    def take(self, **only: str) -> dict[NamespacedName, list[int]]:
        """Returns the requests that were not taken before, grouped by object so that they can share a read."""
        found = defaultdict(list)
        rows = waiting(self._cluster).filter(**only).order_by("pk").values_list("pk", "namespace", "name")
        for pk, namespace, name in rows[:MAX_AT_ONCE]:
            if pk not in self._taken:
                self._taken.add(pk)
                found[NamespacedName(namespace, name)].append(pk)
        return found

    def finish(self, pks: list[int], error: str = "") -> None:
        if pks:
            waiting(self._cluster).filter(pk__in=pks).update(done_at=timezone.now(), error=error)
            self._taken.difference_update(pks)

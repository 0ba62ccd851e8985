"""The right to write one cluster's rows. Its epoch fences off a holder that wakes up after losing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Self

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from dashboard.models import Cluster


class LeaseLostError(Exception):
    pass


def without_lease() -> QuerySet[Cluster]:
    return Cluster.objects.filter(
        Q(lease_until=None) | Q(lease_until__lte=timezone.now()), retired_at=None, left_out_at=None
    )


class Lease:
    def __init__(self, cluster: Cluster, seconds: float) -> None:
        self.cluster = cluster  # as it was when it was last loaded
        self._length = timedelta(seconds=seconds)

    @classmethod
    def acquire(cls, slug: str, seconds: float) -> Self | None:
        with transaction.atomic():
            until = timezone.now() + timedelta(seconds=seconds)
            if not without_lease().filter(slug=slug).update(lease_epoch=F("lease_epoch") + 1, lease_until=until):
                return None
            return cls(Cluster.objects.get(slug=slug), seconds)

    def renew(self, **changes: Any) -> None:
        """Also saves these fields of the cluster."""
        if not self._held().update(**{"lease_until": timezone.now() + self._length, **changes}):
            raise LeaseLostError

    @contextmanager
    def writing(self, **changes: Any) -> Iterator[None]:
        """A transaction that open pages notice. It locks the cluster's row first, so no successor can overtake it."""
        with transaction.atomic():
            self.announce(**changes)
            yield

    def announce(self, **changes: Any) -> None:
        """Renews, with changes that open pages should notice."""
        self.renew(revision=F("revision") + 1, **changes)

    def release(self, pause: float = 0, **changes: Any) -> None:
        """Nothing watches the cluster from now on, so it is stale at once."""
        now = timezone.now()
        self.announce(lease_until=now + timedelta(seconds=pause), fresh_until=None, progress="", **changes)

    def reload(self) -> None:
        cluster = self._held().first()
        if cluster is None:
            raise LeaseLostError
        self.cluster = cluster

    def _held(self) -> QuerySet[Cluster]:
        return Cluster.objects.filter(pk=self.cluster.pk, lease_epoch=self.cluster.lease_epoch, retired_at=None)

"""A restart of Sealboard makes every cluster stale for a while. This delays that alert for as long as one takes."""

from datetime import datetime
from typing import Any

from django.conf import settings

from dashboard.models import Cluster

RESTART_SECONDS = 120  # for a new process or Pod to come up
_LATE_SWEEP_SECONDS = 30


class RestartGrace:
    """Counts only time in which sweeps ran, so that it does not matter how long Sealboard was switched off."""

    def __init__(self, earlier: dict[str, Any], now: datetime) -> None:
        self._earlier, self._now = earlier, now.timestamp()
        self.waits: dict[str, list[float]] = {}  # by cluster, for the next sweep: seconds counted, and up to when

    def covers(self, cluster: Cluster) -> bool:
        """Whether a stale cluster's alert should still wait. It does not wait once a read has failed."""
        if cluster.error or cluster.changed_identity or cluster.left_out_at:
            return False
        intervals = settings.SEALBOARD.intervals
        # The old lease must expire, and a new poller must claim the cluster, list it and complete one watch.
        grace = RESTART_SECONDS + intervals.lease + intervals.sweep + 2 * (cluster.poll_seconds or 0) + intervals.watch
        waited, counted_at = self._earlier.get(str(cluster.pk), (0, self._now))
        if waited < grace:
            waited += min(self._now - counted_at, intervals.sweep + _LATE_SWEEP_SECONDS)
            counted_at = self._now
        self.waits[str(cluster.pk)] = [waited, counted_at]
        return bool(waited < grace)

"""Puts the start and the end of each outage of a cluster into its timeline and into the log."""

import logging
from datetime import datetime, timedelta

from django.utils import timezone

from dashboard.models import Transition
from dashboard.polling.lease import Lease

log = logging.getLogger(__name__)


class Outages:
    """An outage outlasts the poller that noticed it, so the timeline is what tells whether one is going on."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        last = lease.cluster.transitions.filter(sealed_secret=None, kind__in=Transition.CONNECTION).first()
        self._began_at = last.at if last and last.kind == Transition.Kind.OUTAGE else None

    def cannot_read(self, reason: str) -> bool:
        """True when this starts an outage."""
        if self._began_at:
            return False
        self._began_at = self._record(Transition.Kind.OUTAGE, reason)
        log.warning("%s cannot be read: %s", self._lease.cluster.slug, reason)
        return True

    def was_read(self, at: datetime) -> None:
        """Only a read from after the start of an outage ends it."""
        if self._began_at and at > self._began_at:
            lasted = self._record(Transition.Kind.RECOVERED) - self._began_at
            self._began_at = None
            log.info("%s can be read again, after %s", self._lease.cluster.slug, timedelta(lasted.days, lasted.seconds))

    def _record(self, kind: Transition.Kind, reason: str = "") -> datetime:
        with self._lease.writing():
            return self._lease.cluster.transitions.create(kind=kind, at=timezone.now(), reason=reason).at

"""Decides, from what the streams and the heartbeat report, up to when a cluster's cache is known to be true."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from dashboard.config.schema import Intervals
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET
from dashboard.kube.client.errors import KubeError
from dashboard.kube.watch.reader import why_unreadable
from dashboard.kube.watch.resources import Listing
from dashboard.kube.watch.streams import Failed


@dataclass
class _Stream:
    listing: Listing
    proven_at: datetime | None = None
    listed_at: datetime | None = None
    failure: Failed | None = None
    failing_since: datetime | None = None
    failed_at: datetime | None = None
    given_up: bool = False  # the cache has a gap for it

    @property
    def refused(self) -> bool:
        """The cluster said no, as opposed to not answering."""
        return self.failure is not None and (self.failure.error is None or self.failure.error.status in (403, 404))


class Health:
    def __init__(self, listings: list[Listing], intervals: Intervals, has_rows_in: Callable[[str], bool]) -> None:
        self._streams = {listing.scope: _Stream(listing) for listing in listings}
        self._patience = timedelta(seconds=intervals.freshness)
        self._has_rows_in = has_rows_in
        self._beat_at: datetime | None = None
        self._beat_error: KubeError | None = None
        self._answering_since: datetime | None = None
        self._relisted_at: datetime | None = None
        self._missed_at: datetime | None = None

    def listed(self, listing: Listing, now: datetime, *, is_routine: bool = False) -> bool:
        """True when it wants a heartbeat soon: after a break, the same address may lead to another cluster."""
        stream = self._streams[listing.scope]
        # Routine lists of Secrets in many namespaces would leave no time between two heartbeats to judge in.
        matters = listing.kind == SEALED_SECRET or (listing.essential and not is_routine)
        again = matters and (stream.proven_at is not None or stream.failure is not None)
        self._streams[listing.scope] = _Stream(listing, proven_at=stream.proven_at, listed_at=now)
        if again:
            self._relisted_at = now
        return again

    def proven(self, listing: Listing, at: datetime) -> None:
        self._streams[listing.scope].proven_at = at

    def failed(self, failure: Failed, now: datetime) -> bool:
        """True when the cache should have a gap for it now. Otherwise the cache keeps what was last read."""
        stream = self._streams[failure.listing.scope]
        stream.failure, stream.failing_since, stream.failed_at = failure, stream.failing_since or now, now
        if failure.listing.kind == SEALED_SECRET:
            stream.given_up = stream.refused
        elif stream.proven_at is None and (stream.refused or not failure.listing.essential):
            stream.given_up = True
        return stream.given_up

    def beat(self, at: datetime) -> list[Failed]:
        """Returns the failures that have turned out to be one kind's alone, and not part of an outage."""
        self._beat_at, self._beat_error = at, None
        self._answering_since = since = self._answering_since or at
        lost = []
        for stream in self._streams.values():
            if stream.given_up or stream.listing.kind == SEALED_SECRET:
                continue
            if stream.failure and stream.failing_since and stream.failed_at and stream.failed_at > since:
                lasted = at - max(stream.failing_since, since)
                if lasted > (timedelta() if stream.refused else self._patience):
                    stream.given_up = True
                    lost.append(stream.failure)
        return lost

    def missed_beat(self, error: KubeError, now: datetime) -> None:
        self._beat_error, self._answering_since, self._missed_at = error, None, now

    @property
    def awaited(self) -> list[Listing]:
        """What has been neither listed nor given up on."""
        return [stream.listing for stream in self._streams.values() if not stream.proven_at and not stream.given_up]

    @property
    def can_judge(self) -> bool:
        """False during an outage, so that rows keep their last state instead of decaying into `unknown`."""
        if self._beat_at is None or self._beat_error or self._blockers():
            return False
        return not self.awaited and (self._relisted_at is None or self._relisted_at <= self._beat_at)

    @property
    def proven_at(self) -> datetime | None:
        if not self.can_judge or self._beat_at is None:
            return None
        relied_on = (stream for stream in self._streams.values() if stream.listing.essential and not stream.given_up)
        return min([self._beat_at, *(stream.proven_at for stream in relied_on if stream.proven_at)])

    def has_caught_up(self, stale_since: datetime | None, now: datetime) -> bool:
        """Whether a stale cluster may count as fresh again: proof from before the outage ended will not do."""
        proven_at = self.proven_at
        if proven_at is None or now - proven_at >= self._patience:
            return False
        return all(proven_at > moment for moment in (stale_since, self._missed_at) if moment)

    @property
    def is_refusal(self) -> bool:
        blockers = self._blockers()
        return bool(blockers) and all(stream.refused for stream in blockers)

    def problem(self, now: datetime) -> str:
        for stream in self._blockers():
            if stream.refused and stream.failure:
                return why_unreadable(stream.listing, stream.failure.error)
        if self._beat_error:
            return str(self._beat_error)
        for stream in self._streams.values():
            if stream.listing.essential and not stream.given_up:
                if stream.failure:
                    return f"listing {stream.listing} failed: {stream.failure.error}"
                heard_at = max(filter(None, (stream.proven_at, stream.listed_at)), default=now)
                if now - heard_at > self._patience * 0.8:
                    return f"the watch on {stream.listing} has stopped answering"
        return ""

    def _blockers(self) -> list[_Stream]:
        """One denied namespace among several costs only itself, unless it has rows, which would then look fresh."""
        sealed = [stream for stream in self._streams.values() if stream.listing.kind == SEALED_SECRET]
        failing = [stream for stream in sealed if stream.failure]
        if len(failing) == len(sealed):
            return failing
        return [each for each in failing if not each.refused or self._has_rows_in(each.listing.namespace or "")]

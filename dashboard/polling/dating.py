"""Since when an object has been as its page shows it: in this state, and with this finding."""

from datetime import datetime, timedelta

from dashboard.diagnosis.findings.sealed_secret.stale_consumers import ConsumerStale
from dashboard.diagnosis.states import State, urgency
from dashboard.diagnosis.verdict import Verdict
from dashboard.models import SealedSecret


def state_since(verdict: Verdict, earlier: SealedSecret | None, now: datetime, skew: timedelta) -> datetime:
    """By Sealboard's clock, because alerts compare it with that clock."""
    if earlier and not _is_new(earlier.verdict, verdict):
        return earlier.state_since
    # The cluster's own times are used where they tell, so that what has failed for a week does not read as new.
    began = _began(verdict)
    if began is None or (earlier and began - skew < earlier.changed_at):
        return now
    return min(began - skew, now)


def _is_new(before: Verdict, after: Verdict) -> bool:
    if (before.sealed.uid, before.state) != (after.sealed.uid, after.state):
        return True
    if after.state is State.PENDING:
        return False  # the wait is the same one, though its finding gets more severe as it lasts
    if after.state is State.FAILED:
        # A probe can give the same failure a more exact finding, so compare what the controller reported.
        return {each.cause for each in before.failures} != {each.cause for each in after.failures}
    if urgency(before.state, before.severity) != urgency(after.state, after.severity):
        return True
    known = {(finding.code, finding.severity) for finding in before.findings}
    return bool(after.cause) and any((root.code, root.severity) not in known for root in after.findings[:1])


def _began(verdict: Verdict) -> datetime | None:
    if verdict.state is not State.SYNCED or not verdict.cause:
        return verdict.state_began
    # When it was unsealed says nothing about when a warning or an error came.
    root = verdict.findings[0]
    return root.changed_at if isinstance(root, ConsumerStale) else None

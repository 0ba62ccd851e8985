"""The digest that `try_alerts` sends. It is as large as a real one, so that a service's size limits show early."""

from django.utils import timezone

from dashboard.diagnosis.reports.verdict_report import FindingReport
from dashboard.diagnosis.states import Confidence, Severity, State
from dashboard.notify.messages.links import page_url
from dashboard.notify.messages.payload import Digest, Group, Named, Status
from dashboard.notify.messages.text import GROUPS_IN_TEXT, full_text

_SUMMARY = "Nothing is wrong. " + "This text stands in for a finding, so that the test is as long as a real alert. " * 3
_OBJECTS = 6


def sample_digest(route: str, status: Status) -> Digest:
    title = f"Sealboard test of the route {route}" + (" is over" if status == "recovered" else "")
    groups = [_group(number, status) for number in range(1, GROUPS_IN_TEXT + 1)]
    count = len(groups) * _OBJECTS
    return Digest(title, full_text(title, groups, count), timezone.now(), count, {status: count}, groups, test=True)


def _group(number: int, status: Status) -> Group:
    finding = FindingReport("test", Severity.ERROR, Confidence.CERTAIN, "a test", _SUMMARY, [], "")
    return Group(
        status=status,
        cluster="sealboard-test",
        state=State.FAILED if status == "firing" else State.SYNCED,
        code=finding.code,
        count=_OBJECTS,
        objects=[Named("sealboard-test", f"example-{number}-{each}") for each in range(_OBJECTS)],
        findings=[finding, finding] if status == "firing" else [],
        title=f"sealboard-test: {_OBJECTS} made-up SealedSecrets, in group {number} of this test",
        url=page_url("overview"),
        secret_checked=False,
    )

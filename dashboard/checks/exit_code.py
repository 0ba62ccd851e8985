"""Which findings make `sealboard check` exit with 1."""

from argparse import ArgumentTypeError
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from dashboard.checks.result import Result
from dashboard.diagnosis.reports.verdict_report import FINDING_TITLES, FindingReport
from dashboard.diagnosis.states import Severity, State


@dataclass(frozen=True, slots=True)
class ExitRule:
    strict: bool = False
    ignored: frozenset[str] = frozenset()

    def fails(self, result: Result) -> bool:
        """Ignoring a finding leaves the state that it explains, so an object that is not synced always fails."""
        if result.not_found or any(item.state is not State.SYNCED for item in result.items):
            return True
        return any(finding.code not in self.ignored for finding in self._serious(result))

    def passed_over(self, result: Result) -> list[str]:
        """The ignored codes that would have counted."""
        return sorted({finding.code for finding in self._serious(result)} & self.ignored)

    def _serious(self, result: Result) -> Iterable[FindingReport]:
        severities = (Severity.ERROR, Severity.WARNING) if self.strict else (Severity.ERROR,)
        of_items = (finding for item in result.items for finding in item.findings)
        of_clusters = (finding for cluster in result.clusters for finding in cluster.findings if finding.relevant)
        return [finding for finding in (*of_items, *of_clusters) if finding.severity in severities]


def finding_codes(text: str) -> list[str]:
    codes = [code.strip() for code in text.split(",")]
    for code in codes:
        if code not in FINDING_TITLES:
            near = get_close_matches(code, FINDING_TITLES, n=1)
            raise ArgumentTypeError(
                f"{code!r} is not a finding's code" + (f"; did you mean {near[0]}?" if near else "")
            )
    return codes

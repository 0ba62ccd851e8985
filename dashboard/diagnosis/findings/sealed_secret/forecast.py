"""Findings about a manifest that has not been applied yet."""

from collections.abc import Iterable, Iterator
from typing import Self

from dashboard.diagnosis.evidence.facts import ObjectFacts
from dashboard.diagnosis.findings.base import LIKELY, WARNING, ObjectFinding
from dashboard.diagnosis.reports.text import listed, note
from dashboard.diagnosis.reports.viewer import ObjectViewer
from dashboard.diagnosis.states import Confidence, Severity


class EditWillBeLost(ObjectFinding, kw_only=True, tag="edit-will-be-lost"):
    """Only in `check -f`: applying the manifest overwrites or drops what someone wrote into the Secret by hand."""

    title = "a hand edit will be lost"
    severity: Severity = WARNING
    confidence: Confidence = LIKELY
    writers: tuple[str, ...] = ()
    overwritten: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()

    @classmethod
    def detect(cls, facts: ObjectFacts) -> Iterator[Self]:
        """Never fires. The forecast creates this finding, by comparing the Secret before and after the apply."""
        yield from ()

    def faulty_keys(self) -> Iterable[str]:
        return sorted((*self.overwritten, *self.dropped))

    def summary(self, v: ObjectViewer) -> str:
        who = listed(self.writers) or "someone"
        return f"If this is applied, what {who} wrote to {listed(self.faulty_keys())} in {v.secret} will be lost."

    def evidence(self, v: ObjectViewer) -> Iterator[str]:
        yield "Any change of the spec makes the controller write the Secret again."
        if self.overwritten:
            yield f"The sealed values replace {listed(self.overwritten)}. Sealboard cannot tell whether they are equal."
        if self.dropped:
            yield f"The manifest does not seal {listed(self.dropped)}, and keys that are not sealed are dropped."

    def remedy(self, v: ObjectViewer) -> list[str]:
        return [
            note("If the manifest already holds the edited values, apply it. Otherwise seal them into it first."),
            *v.reseal(self.faulty_keys()),
        ]

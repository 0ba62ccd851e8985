"""Findings about a manifest that has not been applied yet."""

from collections.abc import Iterator
from typing import Self

from dashboard.diagnosis.case import Case
from dashboard.diagnosis.findings.base import WARNING, ObjectFinding
from dashboard.diagnosis.states import Severity


class EditWillBeLost(ObjectFinding, kw_only=True, tag="edit-will-be-lost"):
    """Only in `check -f`: applying the manifest reverts a hand edit."""

    title = "a hand edit will be lost"
    severity: Severity = WARNING

    @classmethod
    def detect(cls, case: Case) -> Iterator[Self]:
        yield from ()

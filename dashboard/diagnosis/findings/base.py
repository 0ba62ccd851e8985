"""A finding is a class: its fields are stored, `detect` is its rule, and the other methods are its words."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar, Self

from dashboard.diagnosis.objects.snapshot import Frozen, NamespacedName
from dashboard.diagnosis.states import Confidence, Severity

if TYPE_CHECKING:
    from dashboard.diagnosis.cluster.facts import ClusterFacts
    from dashboard.diagnosis.evidence.facts import ObjectFacts
    from dashboard.diagnosis.reports.viewer import ObjectViewer, Viewer

ERROR, WARNING, INFO = Severity.ERROR, Severity.WARNING, Severity.INFO
CERTAIN, LIKELY = Confidence.CERTAIN, Confidence.LIKELY


def certain_if(proven: object) -> Confidence:
    return CERTAIN if proven else LIKELY


def error_if(harmful: object) -> Severity:
    return ERROR if harmful else WARNING


class Finding(Frozen, kw_only=True, tag_field="code"):
    """The docstring of each subclass is its entry in docs/findings.md."""

    title: ClassVar[str]

    severity: Severity = ERROR
    confidence: Confidence = CERTAIN

    @property
    def code(self) -> str:
        return str(self.__struct_config__.tag)


class ObjectFinding(Finding, kw_only=True):
    action: ClassVar[str | None] = None  # the action that cures it
    drift: ClassVar[bool] = False  # it shows that the Secret is not what was sealed

    @classmethod
    def detect(cls, facts: "ObjectFacts") -> Iterable[Self]:
        raise NotImplementedError

    def group(self) -> str:
        """What, beside the code, objects with one root cause have in common."""
        return ""

    def faulty_keys(self) -> Iterable[str]:
        return ()

    def heading(self, v: "ObjectViewer") -> str:
        return self.title

    def cure(self) -> str | None:
        return self.action

    def summary(self, v: "ObjectViewer") -> str:
        raise NotImplementedError

    def evidence(self, v: "ObjectViewer") -> Iterable[str]:
        raise NotImplementedError

    def remedy(self, v: "ObjectViewer") -> Iterable[str]:
        raise NotImplementedError


class ClusterFinding(Finding, kw_only=True):
    @classmethod
    def detect(cls, facts: "ClusterFacts") -> Iterable[Self]:
        """Nothing, for what only the poller can notice."""
        return ()

    def concerns(self, v: "Viewer") -> bool:
        """Whether this reader is told of it."""
        return True

    def affects(self, key: NamespacedName) -> bool:
        """Whether it bears on the SealedSecret or the Secret of that namespace and name."""
        return True

    def subject(self) -> NamespacedName | None:
        """The one Secret that it is about, unless it is about the cluster itself."""
        return None

    def summary(self, v: "Viewer") -> str:
        raise NotImplementedError

    def evidence(self, v: "Viewer") -> Iterable[str]:
        raise NotImplementedError

    def remedy(self, v: "Viewer") -> Iterable[str]:
        raise NotImplementedError

"""The result of `sealboard check`, which is also its JSON."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from uuid import UUID

from dashboard.checks.namespaces import Namespaces
from dashboard.checks.surveying import Surveyed
from dashboard.diagnosis.cluster.absences import unchecked_absences
from dashboard.diagnosis.cluster.sealing_keys import unchecked_keys
from dashboard.diagnosis.diagnose import diagnose_cluster
from dashboard.diagnosis.findings.base import ClusterFinding
from dashboard.diagnosis.findings.cluster.sources import NamespaceAbsent
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET, NamespacedName
from dashboard.diagnosis.reports.graph import Graph
from dashboard.diagnosis.reports.text import listed
from dashboard.diagnosis.reports.verdict_report import (
    DetailReport,
    FindingReport,
    ItemReport,
    UncheckedReport,
    cluster_findings,
)
from dashboard.diagnosis.states import Severity
from dashboard.identity import fleet_id


@dataclass(frozen=True, slots=True)
class Explained(DetailReport):
    graph: Graph


@dataclass(frozen=True, slots=True)
class ClusterFindingReport(FindingReport):
    relevant: bool = True  # false when objects were named and it concerns none of them


@dataclass(frozen=True, slots=True)
class ClusterResult:
    name: str
    seen_at: datetime | None = None
    dump: bool = False
    error: str | None = None  # why it could not be read
    status_only: bool = False
    findings: Sequence[ClusterFindingReport] = ()
    unchecked: Sequence[UncheckedReport] = ()


@dataclass(frozen=True, slots=True)
class Difference:
    fleet_id: UUID
    namespace: str
    name: str
    states: dict[str, str]  # by cluster: a state, "absent" or "unseen"
    missing_keys: dict[str, list[str]]  # by cluster: those that another cluster has
    text: str


@dataclass(frozen=True, slots=True)
class Result:
    items: Sequence[ItemReport]
    count: int
    clusters: list[ClusterResult]
    differences: list[Difference]
    not_found: list[str]

    def cluster_findings(self, severity: Severity) -> list[ClusterFindingReport]:
        """Only those that concern what was asked about."""
        found = (finding for cluster in self.clusters for finding in cluster.findings)
        return [finding for finding in found if finding.relevant and finding.severity is severity]


def cluster_result(
    cluster: Surveyed, namespaces: Namespaces, asked_about: Sequence[NamespacedName] | None
) -> ClusterResult:
    """`asked_about` is None for a check of everything. A key in it without a namespace stands for any namespace."""
    info = cluster.cache.info
    diagnosed = diagnose_cluster(cluster.cache, None, cluster.now).findings
    found = [*namespaces.absent, *(finding for finding in diagnosed if not isinstance(finding, NamespaceAbsent))]
    findings = [
        ClusterFindingReport(**asdict(report), relevant=asked_about is None or _concerns(finding, asked_about))
        for finding in found
        for report in cluster_findings(info, [finding])
    ]
    unchecked = [
        UncheckedReport("namespace", f"{name} may not exist: nothing was seen in it, and Namespaces cannot be read")
        for name in namespaces.unknown
    ]
    reasons = {"sealing-keys": unchecked_keys(cluster.cache), "required-secrets": unchecked_absences(cluster.cache)}
    unchecked += [UncheckedReport(check, reason) for check, reason in reasons.items() if reason]
    return ClusterResult(
        info.name, info.taken_at, info.is_dump, status_only=info.status_only, findings=findings, unchecked=unchecked
    )


def _concerns(finding: ClusterFinding, keys: Sequence[NamespacedName]) -> bool:
    if isinstance(finding, NamespaceAbsent):  # the user named it too
        return True
    subject = finding.subject()
    return any(finding.affects(key) if key.namespace else subject and subject.name == key.name for key in keys)


def differences(clusters: Sequence[Surveyed]) -> list[Difference]:
    """Manifests whose state or keys differ between clusters, then those that some cluster lacks."""
    if len(clusters) < 2:
        return []
    keys = sorted({key for cluster in clusters for key in cluster.verdicts})
    found = [difference for key in keys if (difference := _difference(clusters, key))]
    return sorted(found, key=is_mere_absence)


def is_mere_absence(difference: Difference) -> bool:
    return not difference.missing_keys and len(set(difference.states.values()) - {"absent", "unseen"}) == 1


def _difference(clusters: Sequence[Surveyed], key: NamespacedName) -> Difference | None:
    states, held = {}, {}
    for cluster in clusters:
        cache = cluster.cache
        if verdict := cluster.verdicts.get(key):
            states[cache.info.name], held[cache.info.name] = str(verdict.state), verdict.sealed.data_keys
        else:
            unseen = cache.coverage.gap(SEALED_SECRET, key.namespace) or cache.sealed(key)
            states[cache.info.name] = "unseen" if unseen else "absent"
    every_key = frozenset[str]().union(*held.values())
    missing = {name: sorted(every_key - keys) for name, keys in held.items() if keys != every_key}
    if not missing and len(set(states.values()) - {"unseen"}) == 1:
        return None
    places = defaultdict(list)
    for name, state in states.items():
        places[state].append(name)
    parts = [f"{state} on {listed(names)}" for state, names in places.items()]
    parts += [f"{name} lacks {listed(keys)}" for name, keys in missing.items()]
    return Difference(fleet_id(*key), *key, states, missing, f"{key} is {'; '.join(parts)}.")

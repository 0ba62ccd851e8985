"""The first page: what needs attention, the health of each cluster, and the latest changes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.http import HttpRequest

from dashboard import queries
from dashboard.access.principal import principal_of
from dashboard.diagnosis.reports.verdict_report import FindingReport
from dashboard.diagnosis.states import Severity
from dashboard.queries import ClusterSummary
from dashboard.web.rendering import Context, live_page

CAUSES_SHOWN = 30
CHANGES_SHOWN = 8


@dataclass(frozen=True)
class FindingGroup:
    """One kind of cluster finding, with all the clusters that have it.

    Findings about single Secrets get a group for each cluster.
    """

    findings: list[FindingReport]  # those of the first cluster only
    clusters: list[ClusterSummary]


@live_page("web/overview/page.html", "overview")
def overview(request: HttpRequest) -> Context:
    principal = principal_of(request)
    summary = queries.summary(principal)
    causes = queries.cause_groups(principal, limit=CAUSES_SHOWN + 1)
    finding_groups = _finding_groups(summary.clusters)
    # These clusters are stale or cannot be read, but have no error finding that this viewer may see.
    unexplained = [each for each in summary.clusters if each.needs_attention and not _has_error(each)]
    unread = [each for each in unexplained if not each.listed_at and not each.error]
    return {
        "counts": summary.counts,
        "clusters": sorted(summary.clusters, key=_worst_first),
        "unread": unread,
        "troubled_clusters": [each for each in summary.clusters if each.needs_attention and each not in unread],
        "unexplained": [each for each in unexplained if each not in unread],
        "cluster_errors": [group for group in finding_groups if group.findings[0].severity == Severity.ERROR],
        "cluster_warnings": [group for group in finding_groups if group.findings[0].severity == Severity.WARNING],
        "causes": causes[:CAUSES_SHOWN],
        "has_more_causes": len(causes) > CAUSES_SHOWN,
        "changes": queries.recent_changes(principal, limit=CHANGES_SHOWN),
    }


def _finding_groups(clusters: Iterable[ClusterSummary]) -> list[FindingGroup]:
    alike: dict[tuple[str, str, str], FindingGroup] = {}
    for cluster in clusters:
        own = defaultdict(list)
        for finding in cluster.findings:
            own[finding.severity, finding.title, cluster.name if finding.secret else ""].append(finding)
        for kind, findings in own.items():
            alike.setdefault(kind, FindingGroup(findings, [])).clusters.append(cluster)
    return list(alike.values())


def _has_error(cluster: ClusterSummary) -> bool:
    return any(finding.severity is Severity.ERROR for finding in cluster.findings)


def _worst_first(cluster: ClusterSummary) -> tuple[bool, ...]:
    return not cluster.stale, not cluster.needs_attention, not cluster.counts.failed, not cluster.counts.attention

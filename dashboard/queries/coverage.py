"""Where a cluster that has no copy of a manifest is known to lack it."""

from typing import NamedTuple

from django.db.models import Q

from dashboard.access.patterns import matches, matching
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET
from dashboard.queries.visibility import Visibility


class Coverage(NamedTuple):
    """The namespaces of one cluster whose SealedSecrets Sealboard lists, and the viewer may see."""

    granted: tuple[str, ...]  # patterns
    listed: tuple[str, ...]  # empty for all
    unreadable: tuple[str, ...]

    def includes(self, namespace: str) -> bool:
        return matches(self.granted, namespace) and matches(self.listed, namespace) and namespace not in self.unreadable

    def as_condition(self) -> Q:
        readable = ~Q(namespace__in=self.unreadable)
        return matching("namespace", self.granted) & matching("namespace", self.listed) & readable


def coverages(visible: Visibility) -> dict[int, Coverage]:
    """By cluster. One that is stale, or has not been read yet, is known to lack nothing."""
    found = {}
    for pk, cluster in visible.clusters.items():
        if pk not in visible.stale and cluster.listed_at:
            gaps = cluster.verdict.gaps if cluster.verdict else ()
            unreadable = tuple(gap.namespace for gap in gaps if gap.kind == SEALED_SECRET and gap.namespace)
            found[pk] = Coverage(visible.granted_namespaces(cluster), cluster.info.namespaces, unreadable)
    return found

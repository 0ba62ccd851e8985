"""Clusters and namespaces that Sealboard was told to read, or is no longer told to read."""

from collections.abc import Iterator
from datetime import datetime
from typing import Self

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.cluster.facts import ClusterFacts
from dashboard.diagnosis.findings.base import WARNING, ClusterFinding
from dashboard.diagnosis.objects.kinds import NAMESPACE
from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.diagnosis.reports.text import note, when
from dashboard.diagnosis.reports.viewer import Viewer
from dashboard.diagnosis.states import Severity


class ClusterLeftOut(ClusterFinding, kw_only=True, tag="cluster-left-out"):
    """Sealboard was started without a cluster that it read before. The cluster stays, as stale, until it is retired."""

    title = "cluster no longer read"
    since: datetime

    def summary(self, v: Viewer) -> str:
        return f"Sealboard no longer reads {v.info.name}, so what is shown of it is stale."

    def evidence(self, v: Viewer) -> list[str]:
        return [f"Sealboard was started without it at {when(self.since)}, perhaps after a switch of kubectl's context."]

    def remedy(self, v: Viewer) -> list[str]:
        return [
            note("To read it again, start Sealboard with a --context for each cluster, or list them in the settings."),
            note("If it is no longer wanted, run this with the server's --data-dir or --config:"),
            f"sealboard cluster retire {v.info.name}",
        ]


class NamespaceAbsent(ClusterFinding, kw_only=True, tag="namespace-absent"):
    """A namespace named by `-n`, the settings or a manifest in `check -f` does not exist.

    In `check` it is an error, unless no manifest is meant for it and another cluster or dump has it.
    """

    title = "no such namespace"
    severity: Severity = WARNING
    namespace: str
    of_manifest: bool = False

    @classmethod
    def detect(cls, facts: ClusterFacts) -> Iterator[Self]:
        cache = facts.cache
        return (cls(namespace=name) for name in cache.info.namespaces if namespace_exists(cache, name) is False)

    def affects(self, key: NamespacedName) -> bool:
        return key.namespace == self.namespace

    def is_visible_to(self, v: Viewer) -> bool:
        return v.sees(self.namespace)

    def summary(self, v: Viewer) -> str:
        return f"{'The dump' if v.info.is_dump else 'Cluster'} {v.info.name} has no namespace {self.namespace}."

    def evidence(self, v: Viewer) -> list[str]:
        if self.of_manifest:
            return ["A manifest is to be applied there, and no Namespace of that name is among the manifests."]
        return ["Sealboard was told to read it, by -n or by the setting `namespaces`."]

    def remedy(self, v: Viewer) -> list[str]:
        return [note("Correct the name, or create the namespace."), v.kubectl("", "get", "namespaces")]


def namespace_exists(cache: ClusterCache, name: str) -> bool | None:
    """Returns None if that is unknown, because no object was seen in it and Namespaces could not be read."""
    # A file made with kubectl can hold objects of a namespace and leave the Namespace itself out.
    has_objects = any(obj for kind in cache.kinds() for obj in cache.objects(kind, name))
    if has_objects or cache.get(NAMESPACE, NamespacedName("", name)):
        return True
    return None if cache.coverage.gap(NAMESPACE, name) else False

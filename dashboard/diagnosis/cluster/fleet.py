"""What diagnosis asks of the other clusters."""

from collections.abc import Collection, Sequence
from typing import Protocol

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.evidence.unseal import Evidence
from dashboard.diagnosis.objects.neighbours import APPLICATION, Application
from dashboard.diagnosis.objects.snapshot import Frozen

__all__ = ["APPLICATION", "NO_FLEET", "Application", "Fleet", "ItemUse", "fleet_of"]


class ItemUse(Frozen, kw_only=True):
    cluster: str
    namespace: str
    name: str
    key: str
    digest: str


class Fleet(Protocol):
    def unsealing(self, digests: Collection[str]) -> list[ItemUse]:
        """Where these ciphertexts unseal in other clusters."""

    def applications(self, name: str) -> list[tuple[str, Application]]:
        """The Argo CD Applications of that name in other clusters, each with its cluster."""


def unsealing_in(view: ClusterCache, digests: Collection[str]) -> list[ItemUse]:
    return [
        ItemUse(cluster=view.info.name, namespace=sealed.namespace, name=sealed.name, key=item.key, digest=digest)
        for digest in sorted(digests)
        for sealed in view.sharing(digest)
        for item in sealed.items
        if item.digest == digest and Evidence(view, sealed).decrypts(item.key)
    ]


class _ViewFleet:
    def __init__(self, views: Sequence[ClusterCache]) -> None:
        self._views = views

    def unsealing(self, digests: Collection[str]) -> list[ItemUse]:
        return [use for view in self._views for use in unsealing_in(view, digests)]

    def applications(self, name: str) -> list[tuple[str, Application]]:
        return [(view.info.name, application) for view in self._views for application in view.applications(name)]


def fleet_of(views: Sequence[ClusterCache], here: ClusterCache) -> Fleet:
    """The fleet as seen from one of its clusters."""
    return _ViewFleet([view for view in views if view is not here])


NO_FLEET: Fleet = _ViewFleet([])

"""The questions that diagnosis asks about the other clusters."""

from collections.abc import Collection, Sequence
from typing import Protocol

from dashboard.diagnosis.cluster.cache import ClusterCache
from dashboard.diagnosis.evidence.unseal import UnsealEvidence
from dashboard.diagnosis.objects.delivery import ArgoApplication
from dashboard.diagnosis.objects.snapshot import Frozen


class ItemUse(Frozen, kw_only=True):
    cluster: str
    namespace: str
    name: str
    key: str
    digest: str


class Fleet(Protocol):
    def uses_that_decrypt(self, digests: Collection[str]) -> list[ItemUse]:
        """Where these ciphertexts unseal in other clusters."""

    def applications(self, name: str) -> list[tuple[str, ArgoApplication]]:
        """The Argo CD Applications of that name in other clusters, each with its cluster."""


def unsealing_in(cache: ClusterCache, digests: Collection[str]) -> list[ItemUse]:
    return [
        ItemUse(cluster=cache.info.name, namespace=sealed.namespace, name=sealed.name, key=item.key, digest=digest)
        for digest in sorted(digests)
        for sealed in cache.sharing(digest)
        for item in sealed.items
        if item.digest == digest and UnsealEvidence(cache, sealed).decrypts(item.key)
    ]


class _CachedFleet:
    def __init__(self, caches: Sequence[ClusterCache]) -> None:
        self._caches = caches

    def uses_that_decrypt(self, digests: Collection[str]) -> list[ItemUse]:
        return [use for cache in self._caches for use in unsealing_in(cache, digests)]

    def applications(self, name: str) -> list[tuple[str, ArgoApplication]]:
        return [(cache.info.name, application) for cache in self._caches for application in cache.applications(name)]


def fleet_of(caches: Sequence[ClusterCache], here: ClusterCache) -> Fleet:
    """The fleet as one cluster sees it: every cache but its own."""
    return _CachedFleet([cache for cache in caches if cache is not here])


NO_FLEET: Fleet = _CachedFleet([])

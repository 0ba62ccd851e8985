"""The part of the fleet that a principal may see."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, cached_property
from typing import TypeVar, cast

from django.core.cache import cache as default_cache
from django.db.models import BigIntegerField, Q, QuerySet
from django.db.models.functions import Cast
from django.db.models.lookups import In, Range
from django.http import Http404
from django.utils import timezone

from dashboard.access.patterns import any_of, matching
from dashboard.access.principal import Principal
from dashboard.models import Cluster, SealedSecret

T = TypeVar("T")
Rows = QuerySet[SealedSecret]
_shared_reading: ContextVar[Callable[[], list[Cluster]] | None] = ContextVar("kept_reading", default=None)


class Visibility:
    """Reads the clusters once, so that no query joins them and all agree on which are stale."""

    def __init__(self, principal: Principal) -> None:
        self.principal = principal
        self.clusters = {cluster.pk: cluster for cluster in clusters(principal)}
        now = timezone.now()
        self.stale = {pk for pk, cluster in self.clusters.items() if cluster.is_stale(now)}

    def q(self, namespace: str = "namespace") -> Q:
        """For any model with a `cluster`."""
        return any_of(_in_clusters(pks) & matching(namespace, patterns) for patterns, pks in self._by_limit.items())

    def granted_namespaces(self, cluster: Cluster) -> tuple[str, ...]:
        """The patterns of the namespaces that the principal may see there."""
        rules = self.principal.rules_in(cluster.slug)
        return tuple(sorted({pattern for rule in rules for pattern in rule.namespaces or ("*",)}))

    def rows(self) -> Rows:
        return self._rows.all()

    def kept(self, question: object, answer: Callable[[], T]) -> T:
        """For what reads every row. It is worked out again once a row, a grant or a cluster's freshness changes."""
        return cast("T", default_cache.get_or_set(self.cache_key(question, self._versions), answer))

    def summed(self, question: object, count: Callable[[Rows], Iterable[tuple[int, T, int]]]) -> Counter[T]:
        """For counts, which `count` gives by cluster and key. Only clusters that have changed are counted again."""
        key, versions = self.cache_key(question), self._versions
        earlier_versions, parts = default_cache.get(key, ({}, {}))
        if changed := [pk for pk in versions if versions[pk] != earlier_versions.get(pk)]:
            parts |= {pk: Counter() for pk in changed}
            rows = self.rows() if len(changed) == len(versions) else self.rows().filter(cluster__in=changed)
            for pk, counted, number in count(rows):
                parts[pk][counted] += number
            default_cache.set(key, (versions, parts))
        total: Counter[T] = Counter()
        for part in parts.values():
            total.update(part)
        return total

    def cache_key(self, *question: object) -> str:
        # A restored database repeats revisions, but not the time of a poll.
        polls = [(pk, each.slug, each.listed_at) for pk, each in self.clusters.items()]
        return hashlib.sha256(repr((question, self._by_limit, polls)).encode()).hexdigest()

    @cached_property
    def _versions(self) -> dict[int, tuple[int, bool]]:
        return {pk: (each.revision, pk in self.stale) for pk, each in self.clusters.items()}

    @cached_property
    def _rows(self) -> Rows:
        return SealedSecret.objects.filter(self.q())

    @cached_property
    def _by_limit(self) -> dict[tuple[str, ...], list[int]]:
        """The clusters in which each set of namespace patterns holds."""
        by_limit: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for pk, cluster in self.clusters.items():
            by_limit[self.granted_namespaces(cluster)].append(pk)
        return dict(by_limit)


def _in_clusters(pks: list[int]) -> Q:
    # The cast keeps SQLite from choosing an index by cluster, which seldom narrows, over one that gives the order.
    cluster_id = Cast("cluster", BigIntegerField())
    first, last = min(pks), max(pks)
    unbroken = last - first + 1 == len(pks)  # as is usual, and a scan tests a range in half the time
    return Q(Range(cluster_id, (first, last)) if unbroken else In(cluster_id, pks))


def clusters(principal: Principal) -> list[Cluster]:
    """Whole rows, whose errors and findings may name any namespace: show their reports instead."""
    read = _shared_reading.get() or _read_clusters
    return [cluster for cluster in read() if principal.rules_in(cluster.slug)]


@contextmanager
def reading_clusters_once() -> Iterator[None]:
    """The queries inside share one read of the clusters. Only for a short piece of work that writes nothing."""
    token = _shared_reading.set(cache(_read_clusters))
    try:
        yield
    finally:
        _shared_reading.reset(token)


def _read_clusters() -> list[Cluster]:
    return list(Cluster.objects.shown())


def get_cluster(principal: Principal, slug: str) -> Cluster:
    """What may not be seen is not told apart from what does not exist."""
    cluster = None
    if principal.rules_in(slug):
        read = _shared_reading.get()
        candidates = read() if read else Cluster.objects.shown().filter(slug=slug)
        cluster = next((each for each in candidates if each.slug == slug), None)
    if cluster is None:
        raise Http404("There is no such cluster.")
    return cluster


def revision(principal: Principal) -> str:
    """Changes whenever stored verdicts, freshness or the principal's grants do."""
    facts = [
        (
            cluster.slug,
            cluster.revision,
            cluster.stale_reason,
            cluster.error,
            cluster.progress,
            cluster.changed_identity,
        )
        for cluster in clusters(principal)
    ]
    return hashlib.sha256(repr((principal, facts)).encode()).hexdigest()[:16]

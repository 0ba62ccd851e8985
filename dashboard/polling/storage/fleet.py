"""Tells one cluster's diagnosis about the other clusters, by reading their rows."""

from collections.abc import Collection, Iterable

import msgspec
from django.db.models import Count, Max, QuerySet

from dashboard import models
from dashboard.diagnosis.cluster.fleet import ItemUse
from dashboard.diagnosis.objects.delivery import ArgoApplication
from dashboard.diagnosis.objects.snapshot import Snapshot
from dashboard.polling.lease import Lease
from dashboard.polling.storage.rows import as_json

DIGESTS_PER_QUERY = 500


class StoredFleet:
    """Caches its answers. `reload` says whether they have changed, so that a poller diagnoses again only then."""

    def __init__(self, cluster: models.Cluster) -> None:
        self._cluster = cluster
        self._slugs: dict[int, str] = {}  # of the other clusters, by primary key
        self._uses: dict[str, list[ItemUse]] = {}
        self._applications: dict[str, list[tuple[str, ArgoApplication]]] = {}
        self._revisions: object = None
        self._application_rows: object = None
        self.reload(())

    def uses_that_decrypt(self, digests: Collection[str]) -> list[ItemUse]:
        self._uses |= self._read_uses([digest for digest in digests if digest not in self._uses])
        return [use for digest in sorted(digests) for use in self._uses[digest]]

    def applications(self, name: str) -> list[tuple[str, ArgoApplication]]:
        if name not in self._applications:
            rows = self._their_applications().filter(name=name).values_list("cluster", "snapshot_json")
            self._applications[name] = [
                (self._slugs[cluster], msgspec.json.decode(text, type=ArgoApplication))
                for cluster, text in sorted(rows)
            ]
        return self._applications[name]

    def reload(self, digests: Iterable[str]) -> tuple[bool, bool]:
        """Returns whether these digests' uses have changed, and whether Applications have. Forgets other digests."""
        before = self._uses = {digest: self._uses[digest] for digest in digests if digest in self._uses}
        others = list(models.Cluster.objects.shown().exclude(pk=self._cluster.pk).values_list("pk", "slug", "revision"))
        if others == self._revisions:
            return False, False
        self._slugs = {pk: slug for pk, slug, _ in others}
        self._uses = self._read_uses(list(before))
        # `publish` only inserts and deletes rows, so any change shows in their count or in the highest id.
        rows = self._slugs, self._their_applications().aggregate(Max("pk"), Count("pk"))
        applications_changed = rows != self._application_rows
        if applications_changed:
            self._applications.clear()
        self._revisions, self._application_rows = others, rows
        return self._uses != before, applications_changed

    def publish(self, lease: Lease, applications: Iterable[Snapshot]) -> None:
        """Stores this cluster's Applications, which may deliver to the other clusters."""
        wanted = {as_json(msgspec.structs.replace(each, resource_version="")): each.key for each in applications}
        stored = dict(self._cluster.applications.values_list("snapshot_json", "pk"))
        if wanted.keys() == stored.keys():
            return
        with lease.writing():
            self._cluster.applications.filter(pk__in=[pk for text, pk in stored.items() if text not in wanted]).delete()
            models.Application.objects.bulk_create(
                models.Application(
                    cluster_id=self._cluster.pk, namespace=key.namespace, name=key.name, snapshot_json=text
                )
                for text, key in wanted.items()
                if text not in stored
            )

    def _read_uses(self, digests: list[str]) -> dict[str, list[ItemUse]]:
        uses: dict[str, list[ItemUse]] = {digest: [] for digest in digests}
        for start in range(0, len(digests) if self._slugs else 0, DIGESTS_PER_QUERY):
            # With a filter on the cluster too, the database may scan the clusters instead of using the digest's index.
            rows = models.ItemDigest.objects.filter(digest__in=digests[start : start + DIGESTS_PER_QUERY]).values_list(
                "sealed_secret__cluster", "sealed_secret__namespace", "sealed_secret__name", "key", "digest"
            )
            for cluster, namespace, name, key, digest in sorted(rows):
                if slug := self._slugs.get(cluster):
                    uses[digest].append(ItemUse(cluster=slug, namespace=namespace, name=name, key=key, digest=digest))
        return uses

    def _their_applications(self) -> QuerySet[models.Application]:
        return models.Application.objects.filter(cluster__in=list(self._slugs))

"""The fleet page's order comes from SQL and is cached. It must equal the order that plain Python works out."""

import random
from collections import defaultdict
from datetime import timedelta

import pytest
from django.utils import timezone
from msgspec import structs

from dashboard import queries
from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.models import Cluster, SealedSecret
from dashboard.polling.lease import Lease
from dashboard.polling.storage.rows import RowWriter, as_json
from tests.support.sealboard.principals import principal
from tests.support.sealboard.stored import store_recordings

pytestmark = pytest.mark.django_db
LIMITED = principal(clusters=["a", "c"], namespaces=["sh*"])
NAMES = [NamespacedName(namespace, f"app-{number}") for namespace in ("shop", "team") for number in range(12)]


class ChangingFleet:
    def __init__(self, seed):
        self.random = random.Random(seed)
        seeds = store_recordings("healthy", "foreign-key", "value-edited", "pod-has-old-value", cluster="seeds")
        self.verdicts = [row.verdict for row in SealedSecret.objects.order_by("urgency")]
        Cluster.objects.filter(pk=seeds.pk).update(retired_at=timezone.now())
        just_read = {"listed_at": timezone.now(), "fresh_until": timezone.now() + timedelta(hours=1)}
        self.leases = [Lease(Cluster.objects.create(slug=slug, **just_read), 60) for slug in "abc"]
        self.change(60)

    def change(self, count):
        for _ in range(count):
            lease, key = self.random.choice(self.leases), self.random.choice(NAMES)
            [verdict] = self.random.choices(self.verdicts, weights=[9, 1, 1, 1])
            items = verdict.sealed.items[: self.random.choices([1, None], weights=[1, 9])[0]]
            sealed = structs.replace(verdict.sealed, namespace=key.namespace, name=key.name, items=items)
            verdict = structs.replace(verdict, sealed=sealed)
            with lease.writing():
                if self.random.random() < 0.2:
                    RowWriter(lease.cluster).delete([key], timezone.now(), from_cluster=True)
                else:
                    RowWriter(lease.cluster).save({key: (verdict, as_json(verdict))}, timezone.now())


def expected(who, differing):
    clusters = [slug for slug in "abc" if who.rules_in(slug)]
    copies = defaultdict(list)
    for row in SealedSecret.objects.filter(cluster__slug__in=clusters).select_related("cluster"):
        if who.can_see(row.cluster.slug, row.namespace):
            copies[row.key].append((row.urgency, row.key_names))
    places = sorted(
        (len(set(each)) == 1, -max(each)[0], len(each) == len(clusters), key) for key, each in copies.items()
    )
    return [key for alike, _, everywhere, key in places if not (differing and alike and everywhere)]


@pytest.mark.parametrize(
    ("who", "differing"),
    [(principal(), False), (principal(), True), (LIMITED, False), (LIMITED, True)],
    ids=["everything", "differences", "a limited grant", "differences within a limited grant"],
)
def test_every_page_is_right_after_any_changes(who, differing):
    fleet = ChangingFleet(seed=1)
    for _ in range(6):
        fleet.change(fleet.random.randint(1, 8))
        order = expected(who, differing)
        for offset in range(0, len(order) + 4, 3):
            page = queries.fleet(who, differing=differing, limit=3, offset=offset)
            assert [(row.namespace, row.name) for row in page.items] == order[offset : offset + 3]
            assert page.count == len(order)

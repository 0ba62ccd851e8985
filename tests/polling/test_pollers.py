"""Several workers' pollers in one process. Dumps stand in for clusters, since leases are the same for both."""

import shutil
from collections import Counter

import pytest
from django.test import override_settings
from django.utils import timezone

from dashboard.config import load
from dashboard.models import Cluster
from dashboard.polling.pollers import Pollers
from dashboard.system.threads import STOPPING
from tests.support.paths import RECORDINGS
from tests.support.sealboard.intervals import QUICK
from tests.support.waiting import eventually

pytestmark = pytest.mark.django_db(transaction=True)
INTERVALS = QUICK | {"heartbeat": 0.1, "lease": 600}


class Worker:
    def __init__(self, config, limit):
        self.config, self.pollers = config, Pollers()
        self.pollers.limit = limit

    def claim(self):
        with override_settings(SEALBOARD=self.config):
            self.pollers.claim()


@pytest.fixture
def start_worker(tmp_path):
    workers = []

    def start(names, limit=100):
        dumps = [tmp_path / f"{name}.json" for name in names]
        for dump in dumps:
            if not dump.exists():
                shutil.copy(RECORDINGS / "healthy.json", dump)
        workers.append(Worker(load({"dumps": list(map(str, dumps)), "intervals": INTERVALS}), limit))
        workers[-1].claim()
        return workers[-1]

    with override_settings(SEALBOARD=load({"intervals": INTERVALS})):
        yield start
        STOPPING.set()
        for worker in workers:
            worker.pollers.join()
        STOPPING.clear()


def loads():
    return sorted(Counter(Cluster.objects.exclude(lease_until=None).values_list("lease_holder", flat=True)).values())


def leases():
    return list(Cluster.objects.values_list("slug", "lease_holder", "lease_epoch", "retired_at"))


def sweep(*workers):
    for worker in workers:
        worker.claim()


def test_clusters_spread_evenly_among_workers_and_then_stay(start_worker):
    workers = [start_worker("abcdefg")]
    assert loads() == [7]
    workers += [start_worker("abcdefg"), start_worker("abcdefg")]
    eventually(lambda: sweep(*workers) or loads() == [2, 2, 3])
    eventually(lambda: not any(cluster.is_stale() for cluster in Cluster.objects.all()))
    before = leases()
    sweep(*workers * 3)
    assert leases() == before


def test_a_worker_takes_no_more_than_its_limit_and_takes_over_expired_leases(start_worker):
    start_worker("abcde", limit=1)
    Cluster.objects.filter(lease_until=None).update(lease_holder="dead", lease_until=timezone.now())
    start_worker("abcde")
    assert loads() == [1, 4]
    assert not Cluster.objects.filter(lease_holder="dead").exists()


def test_old_and_new_workers_with_different_settings_do_not_undo_each_other(start_worker):
    old = start_worker(["dropped", "kept"])
    new = start_worker(["added", "kept"])
    before = leases()
    sweep(*(old, new) * 5)
    assert leases() == before
    assert [cluster.slug for cluster in Cluster.objects.shown()] == ["added", "kept"]
    eventually(lambda: not any(cluster.is_stale() for cluster in Cluster.objects.shown()))

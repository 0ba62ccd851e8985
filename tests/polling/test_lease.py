from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.models import Cluster, Refresh, Transition
from dashboard.polling.lease import Lease, LeaseLostError
from dashboard.polling.live.refreshes import Refreshes

pytestmark = pytest.mark.django_db


@pytest.fixture
def lease():
    Cluster.objects.create(slug="prod")
    return Lease.acquire("prod", 60)


def test_a_held_lease_cannot_be_taken(lease):
    assert Lease.acquire("prod", 60) is None


def test_a_holder_that_wakes_up_after_losing_its_lease_writes_nothing(lease):
    Cluster.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    assert Lease.acquire("prod", 60)
    with pytest.raises(LeaseLostError), lease.writing():
        Transition.objects.create(cluster=lease.cluster, at=timezone.now())
    with pytest.raises(LeaseLostError):
        lease.renew(fresh_until=timezone.now() + timedelta(hours=1))
    assert not Transition.objects.exists()
    assert Cluster.objects.get().is_stale()


def test_a_holder_that_has_lost_its_lease_answers_no_refresh(lease):
    refresh = Refresh.objects.create(cluster=lease.cluster, namespace="shop", name="db")
    former = Refreshes(lease.cluster)
    assert list(former.take().values()) == [[refresh.pk]]
    Cluster.objects.update(lease_until=None)
    successor = Lease.acquire("prod", 60)
    former.finish([refresh.pk], "the API server did not answer in time")
    assert former.take() == {}
    assert list(Refreshes(successor.cluster).take().values()) == [[refresh.pk]]


def test_a_released_cluster_is_stale_at_once_and_free_to_take(lease):
    lease.renew(fresh_until=timezone.now() + timedelta(hours=1))
    lease.release()
    assert Cluster.objects.get().is_stale()
    assert Lease.acquire("prod", 60)


def test_a_dead_pollers_cluster_says_so(lease):
    past = timezone.now() - timedelta(seconds=1)
    Cluster.objects.update(lease_until=past, fresh_until=past, listed_at=past)
    [finding] = Cluster.objects.get().findings
    assert (finding.code, finding.reason) == (
        "cluster-unreachable",
        "Sealboard's poller has stopped reporting on this cluster",
    )

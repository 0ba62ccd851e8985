from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.models import Cluster
from dashboard.polling import registration
from dashboard.polling.lease import Lease
from tests.support.sealboard.alerting import poll
from tests.support.sealboard.stored import make_stale

HEALTHY = {"shop/db": "healthy"}
UNREACHABLE = [[("firing", "cluster-unreachable")]]


def stop():
    Lease(Cluster.objects.get(), 20).release()


def crash():
    past = timezone.now() - timedelta(seconds=1)
    Cluster.objects.update(fresh_until=past, lease_until=past)


@pytest.mark.parametrize("end", [stop, crash, registration.evict_pollers])
@pytest.mark.parametrize("switched_off_for", [0, 86400])
def test_restarts_send_nothing_and_are_not_flapping(alerts, end, switched_off_for):
    alerts.configure(group_wait=0.01, group_limit=0.01, flap_window=10**6)
    poll(HEALTHY)
    for _ in range(4):
        alerts.sweep()
        end()
        alerts.sweep()
        alerts.clock.advance(switched_off_for)
        alerts.run(90, step=30)
        poll(HEALTHY)
    alerts.run(62)
    assert alerts.receiver.requests == []


def test_a_cluster_that_is_slow_to_read_gets_longer_but_not_for_ever(alerts):
    poll(HEALTHY)
    Cluster.objects.update(poll_seconds=150)
    stop()
    assert alerts.announced(400) == []
    assert alerts.announced(124) == UNREACHABLE


def test_a_read_that_fails_after_a_restart_is_announced_without_that_wait(alerts):
    cluster = poll(HEALTHY)
    stop()
    alerts.sweep()
    make_stale(cluster)
    assert alerts.announced(31) == UNREACHABLE


def test_a_restart_neither_ends_nor_repeats_an_outage(alerts):
    make_stale(poll(HEALTHY))
    assert alerts.announced() == UNREACHABLE
    registration.evict_pollers()
    assert alerts.announced(310) == []
    poll(HEALTHY)
    assert alerts.announced() == [[("recovered", "cluster-unreachable")]]

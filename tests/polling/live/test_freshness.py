from datetime import UTC, datetime, timedelta

import pytest

from dashboard.config.schema import Intervals
from dashboard.kube.watch.resources import SEALED_SECRETS, SECRETS, Listing
from dashboard.kube.watch.streams import pause_between_lists
from dashboard.polling.live.freshness import Health

LISTINGS = SEALED, PLAIN = Listing(SEALED_SECRETS), Listing(SECRETS)


def at(seconds):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


@pytest.fixture
def health():
    """After lists that began at 0 and ended at 30."""
    health = Health(LISTINGS, Intervals(), lambda namespace: True)
    for listing in LISTINGS:
        health.listed(listing, at(30))
        health.proven(listing, at(0))
    health.beat(at(30))
    return health


def test_a_long_list_is_no_fault_but_proves_only_its_start(health):
    assert (health.problem(at(31)), health.has_caught_up(None, at(31))) == ("", False)
    assert "stopped answering" in health.problem(at(55))


@pytest.mark.parametrize("is_routine", [True, False])
def test_only_a_list_after_a_break_holds_judging_until_the_next_heartbeat(health, is_routine):
    health.listed(PLAIN, at(31), is_routine=is_routine)
    assert health.can_judge == is_routine
    health.beat(at(32))
    assert health.can_judge


@pytest.mark.parametrize("list_seconds", [0.1, 3, 6, 9])
def test_timed_lists_keep_a_cluster_healthy_even_if_they_are_slow(health, list_seconds):
    began = 31
    for listing in LISTINGS:
        health.listed(listing, at(began + list_seconds))
        health.proven(listing, at(began))
    next_ends = began + 2 * list_seconds + pause_between_lists(Intervals(), list_seconds)
    health.beat(at(next_ends))
    assert (health.problem(at(next_ends)), health.has_caught_up(None, at(next_ends))) == ("", True)

from datetime import UTC, datetime, timedelta

import pytest

from dashboard.config.schema import Intervals
from dashboard.kube.watch.resources import SEALED_SECRETS, SECRETS, Listing
from dashboard.kube.watch.streams import pause_between_lists
from dashboard.polling.live.freshness import FreshnessTracker

LISTINGS = SEALED, PLAIN = Listing(SEALED_SECRETS), Listing(SECRETS)


def at(seconds):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


@pytest.fixture
def tracker():
    """After lists that began at 0 and ended at 30."""
    tracker = FreshnessTracker(LISTINGS, Intervals(), lambda namespace: True)
    for listing in LISTINGS:
        tracker.listed(listing, at(30))
        tracker.proven(listing, at(0))
    tracker.heartbeat_succeeded(at(30))
    return tracker


def test_a_long_list_is_no_fault_but_proves_only_its_start(tracker):
    assert (tracker.problem(at(31)), tracker.has_caught_up(None, at(31))) == ("", False)
    assert "stopped answering" in tracker.problem(at(55))


@pytest.mark.parametrize("is_routine", [True, False])
def test_only_a_list_after_a_break_holds_diagnosis_until_the_next_heartbeat(tracker, is_routine):
    tracker.listed(PLAIN, at(31), is_routine=is_routine)
    assert tracker.can_diagnose == is_routine
    tracker.heartbeat_succeeded(at(32))
    assert tracker.can_diagnose


@pytest.mark.parametrize("list_seconds", [0.1, 3, 6, 9])
def test_timed_lists_keep_a_cluster_healthy_even_if_they_are_slow(tracker, list_seconds):
    began = 31
    for listing in LISTINGS:
        tracker.listed(listing, at(began + list_seconds))
        tracker.proven(listing, at(began))
    next_ends = began + 2 * list_seconds + pause_between_lists(Intervals(), list_seconds)
    tracker.heartbeat_succeeded(at(next_ends))
    assert (tracker.problem(at(next_ends)), tracker.has_caught_up(None, at(next_ends))) == ("", True)

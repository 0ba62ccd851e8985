"""Plays every recorded fault on a real API server. The stand-in controller must behave as the real one did, Sealboard
must diagnose the result as it does the recording, and no value may reach anything.

These tests share one file because playing the scenarios is slow, and each file runs in one process.
"""

import base64
from contextlib import closing

import pytest
from django.urls import reverse

from tests.support.scenarios import SCENARIOS
from tests.support.scenarios.outlines import EXPECTED, outline, recorded_outline, with_items_sorted
from tests.support.scenarios.played import Played
from tests.support.sealboard.served import Served
from tests.support.waiting import eventually

# Plain, and in base64 at each of the three alignments.
CANARIES = [
    b"CANARY",
    *(base64.b64encode(b"\0" * pad + b"CANARY-")[skip:][:6] for pad, skip in ((0, 0), (1, 2), (2, 3))),
]


@pytest.fixture(scope="module")
def played():
    """Each recording's name to its scenario, already played. Read only: every test sees the same objects."""
    with closing(Played()) as scenarios:
        yield scenarios


@pytest.fixture(scope="module")
def served(played):
    clusters = {played[name].cluster for name in EXPECTED}
    with Served(*clusters, log_level="debug") as server:
        yield server


def test_every_recording_has_a_scenario():
    assert sorted(SCENARIOS) == sorted(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_scenario_gives_its_recordings_measured_result(played, name):
    assert with_items_sorted(played[name].measure()) == with_items_sorted(EXPECTED[name]["measured"])


@pytest.mark.parametrize("name", EXPECTED)
def test_a_scenario_leaves_the_secret_writers_and_events_of_its_recording(played, name):
    handle = played[name]
    sealed = handle.sealed_secret()
    assert outline(sealed, handle.secret(), handle.cluster.events(sealed)) == recorded_outline(name)


@pytest.mark.parametrize("name", EXPECTED)
def test_the_live_cluster_gets_the_recordings_state_and_findings(served, played, name):
    expected, scenario = EXPECTED[name], played[name]

    def diagnosed():
        item = served.item_in_state(expected["state"], scenario.namespace, scenario.name, scenario.cluster.name)
        codes = {finding["code"] for finding in item["findings"]}
        assert codes >= set(expected["findings"])
        assert not codes & set(expected.get("absent", []))
        if not set(expected["findings"]) - {"status-absent"}:
            assert {finding["severity"] for finding in item["findings"]} <= {"info"}
        return item

    eventually(diagnosed, timeout=10, interval=0.3)


def test_no_value_reaches_the_database_the_log_a_page_or_a_reply(served, played):
    cookie = served.request("GET", served.link.removeprefix(served.url), token="", redirect=False).headers.getlist(
        "Set-Cookie"
    )
    session = {"Cookie": "; ".join(each.partition(";")[0] for each in cookie)}
    replies = [
        served.request("GET", path) for path in ("/api/v1/sealedsecrets?limit=200", "/api/v1/clusters", "/metrics")
    ]
    replies.append(served.request("GET", "/", token="", headers=session))
    for name in EXPECTED:
        scenario = played[name]
        path = f"/clusters/{scenario.cluster.name}/sealedsecrets/{scenario.namespace}/{scenario.name}"
        replies += [served.request("GET", f"/api/v1{path}{part}") for part in ("", "/graph", "/history")]
        replies.append(
            served.request(
                "GET",
                reverse("web:detail", args=[scenario.cluster.name, scenario.namespace, scenario.name]),
                token="",
                headers=session,
            )
        )
    assert {reply.status for reply in replies} == {200}
    stored = b"".join(file.read_bytes() for file in served.data_dir.iterdir())
    assert played["preexisting"].namespace.encode() in stored
    for content in (stored, *(reply.data for reply in replies)):
        assert not [canary for canary in CANARIES if canary in content]

"""Faults played against the real controller, with model-labelled expectations."""

import json

import msgspec
import pytest

from dashboard.diagnosis.cluster.fleet import fleet_of
from dashboard.diagnosis.diagnose import diagnose
from dashboard.diagnosis.objects.snapshot import NamespacedName
from dashboard.diagnosis.reports.details import detail_report
from dashboard.files.dumps import read_dump
from tests.diagnosis.builders import CONFIG
from tests.support.paths import RECORDINGS

EXPECTED = json.loads((RECORDINGS / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_recording_gets_its_state_and_leads_with_its_cause(name):
    wanted = EXPECTED[name]
    caches = [read_dump(str(RECORDINGS / f"{each}.json"), each, CONFIG) for each in (name, *wanted.get("with", []))]
    cache = caches[0]

    verdict = diagnose(
        cache, NamespacedName(*wanted["object"].split("/")), fleet_of(caches, cache), None, cache.info.taken_at
    )

    codes = [finding.code for finding in verdict.findings]
    assert verdict.state == wanted["state"]
    assert set(codes) >= set(wanted["findings"])
    assert set(codes).isdisjoint(wanted.get("absent", []))
    if set(wanted["findings"]) - {"status-absent"}:
        assert codes[0] in wanted["findings"]
    else:
        assert codes == wanted["findings"]
    assert b"CANARY" not in msgspec.json.encode([verdict, detail_report(cache.info, verdict)])

"""Schemathesis against every operation, seeded, on PostgreSQL since it refuses more than SQLite does."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.support.scenarios import play
from tests.support.sealboard.served import Served
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
AWKWARD = st.sampled_from(["\0", "a\0b", str(10**30), str(-(10**30)), str(2**63), "%", "\U0001f512", "x" * 2000])


@pytest.fixture
def drifted(cluster):
    """Live, since a dump refuses every wait and action at once."""
    return {"cluster": cluster.name, "namespace": play("value-edited", cluster).namespace, "name": "db"}


@pytest.fixture
def served(postgres_server, cluster, drifted):
    served = Served(cluster, database_url=postgres_server.new_database(), api_requests_per_minute=10**6)
    served.run("manage", "migrate")
    with served:
        eventually(lambda: served.get("sealedsecrets?state=drifted")["count"])
        eventually(lambda: not served.get(f"clusters/{cluster.name}")["stale"])
        yield served


@pytest.mark.timeout(400)
def test_no_request_makes_an_operation_fail_or_break_its_schema(served, drifted):
    authorization = {"Authorization": f"Bearer {served.token}"}
    schema = schemathesis.openapi.from_url(f"{served.url}/api/v1/openapi.json", headers=authorization)
    statuses = set()
    for result in schema.get_all_operations():
        operation = result.ok()

        @settings(max_examples=20, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode), st.data())
        def fuzz(case, data):
            if data.draw(st.booleans()):  # random names would seldom get past 404
                case.path_parameters.update(
                    (name, drifted[name]) for name in drifted.keys() & case.path_parameters.keys()
                )
            for values in (case.query, case.body):
                if isinstance(values, dict) and values and data.draw(st.booleans()):
                    values[data.draw(st.sampled_from(sorted(values)))] = data.draw(AWKWARD)
            if case.path.endswith("/wait"):
                case.query = (case.query or {}) | {"timeout": 0}
            statuses.add(case.call_and_validate(headers=authorization, checks=CHECKS, timeout=30).status_code)

        fuzz()
    assert {200, 400, 404, 422} <= statuses
    assert statuses & {408, 409}  # a wait that allows no time can end before the drift is confirmed
    assert "Traceback" not in served.log.read_text()

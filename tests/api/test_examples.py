"""Every example of the API page, sent as it stands."""

import pytest

from dashboard.api.routes import waiting
from tests.support.sealboard.principals import token_client
from tests.support.sealboard.two_clusters import HEALTHY, store_two_clusters

pytestmark = pytest.mark.django_db


def operations(client):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    return [(method, path, operation) for path in paths for method, operation in paths[path].items()]


@pytest.mark.parametrize(
    ("namespaces", "forbidden"), [((), {}), ((HEALTHY,), {"workload": 404, "request_cluster_action": 403})]
)
def test_every_example_works(monkeypatch, namespaces, forbidden):
    monkeypatch.setattr(waiting, "FIRST_READ", 0)
    store_two_clusters()
    client, statuses = token_client("operator", namespaces=namespaces), {}
    for method, path, operation in operations(client):
        if "{id}" in path:  # it comes from an earlier answer
            continue
        names = {each["name"]: each["example"] for each in operation["parameters"] if each["required"]}
        query = {"wait": "?timeout=0", "certificate": "?namespace={namespace}"}.get(operation["operationId"], "")
        query += "?since={since}" if "since" in names else ""
        url = (path + query).format(**names)
        body = operation["requestBody"]["content"]["application/json"]["example"] if "requestBody" in operation else {}
        answer = getattr(client, method)(url, body, content_type="application/json")
        statuses[operation["operationId"]] = answer.status_code
    assert statuses["request_bulk"] == 200
    # No poller answers the wait here, and none has read a certificate.
    unanswered = {"wait": 408, "certificate": 409}
    assert statuses.pop("verify") == 400  # only its reader can make ciphertext
    assert statuses.pop("record_proofs") == 403  # it is for admins
    assert {name: status for name, status in statuses.items() if status >= 300} == unanswered | forbidden


def test_an_example_names_nothing_that_its_reader_may_not_see():
    store_two_clusters()
    assert HEALTHY in str(operations(token_client("viewer", namespaces=[HEALTHY])))
    assert HEALTHY not in str(operations(token_client("viewer", namespaces=["elsewhere"])))


def test_every_format_of_an_answer_is_in_the_schema():
    store_two_clusters()
    client, received = token_client("viewer"), set()
    for method, path, operation in operations(client):
        parameters = {each["name"]: each for each in operation["parameters"]}
        if method != "get" or not ("format" in parameters or path.endswith(".csv")):
            continue
        examples = {name: each["example"] for name, each in parameters.items() if each["required"]}
        for chosen in parameters["format"]["schema"]["enum"] if "format" in parameters else [""]:
            answer = client.get(path.format(**examples), examples | {"format": chosen})
            media_type = answer["Content-Type"].partition(";")[0]
            assert media_type in operation["responses"]["200"]["content"], path
            received.add(media_type)
    assert received == {"application/json", "text/csv"}

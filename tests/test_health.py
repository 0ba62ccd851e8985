import pytest
from django.db import OperationalError, connection

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_a_probe_answers_a_kubelet_that_asks_for_the_pods_address(client, path):
    assert client.get(path, headers={"Host": "10.1.2.3:8000"}).json() == {"status": "ok"}


def test_nothing_else_answers_an_unknown_host(client):
    assert client.get("/sign-in", headers={"Host": "10.1.2.3:8000"}).status_code == 400


def test_a_database_that_fails_makes_it_unready_but_not_unhealthy(client):
    def fail(*_):
        raise OperationalError

    with connection.execute_wrapper(fail):
        assert client.get("/readyz").json()["stopped"] == ["database"]
        assert client.get("/healthz").status_code == 200

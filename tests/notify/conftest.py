import pytest

from tests.support.sealboard.alerting import Alerting, Clock
from tests.support.servers.receivers import Receiver
from tests.support.servers.services import Services


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def alerts(db, settings, monkeypatch, receiver, caplog):
    settings.SEALBOARD = settings.SEALBOARD  # so that it is put back afterwards
    yield Alerting(Clock(monkeypatch), receiver)
    assert not [record for record in caplog.get_records("call") if record.exc_info]
    assert not any(b"CANARY" in request.body for request in receiver.requests)


@pytest.fixture
def services(monkeypatch):
    with Services(monkeypatch) as server:
        yield server

import pytest

from dashboard.celery import app
from dashboard.config.schema import ACTION_NAMES
from tests.actions.helpers import configure


@pytest.fixture(autouse=True)
def _all_actions_allowed(db, settings):
    configure(settings, allow_actions=ACTION_NAMES, intervals={"action_turn": 1e-6})


@pytest.fixture(autouse=True)
def messages(monkeypatch):
    """What was sent to the broker, which here delivers nothing."""
    sent = []

    def send_task(name, args, queue, **_):
        sent.append((name.rpartition(".")[2], *args, queue))

    monkeypatch.setattr(app, "send_task", send_task)
    return sent

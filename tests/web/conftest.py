import pytest

from tests.support.sealboard.principals import browser_client


@pytest.fixture(autouse=True)
def _database(db):
    pass


@pytest.fixture
def admin():
    return browser_client("admin")


@pytest.fixture
def actions_on(settings):
    settings.SEALBOARD = settings.SEALBOARD.model_copy(
        update={"allow_actions": ("resync", "adopt", "release", "recreate")}
    )

"""How `web`, `worker`, `beat` and `health` refuse to start. test_compose_live.py runs them."""

import pytest

from dashboard.cli.main import main
from tests.support.servers.processes import free_port

COMPLETE = {
    "SEALBOARD_DATABASE_URL": "postgresql://127.0.0.1/sealboard",
    "SEALBOARD_BROKER_URL": "redis://127.0.0.1",
    "SEALBOARD_SECRET_KEY": "k" * 50,
}


@pytest.fixture
def refusal(monkeypatch, capsys):
    def run(command, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        assert main(command) == 2
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize("command", [["web"], ["worker", "polls"], ["worker", "actions"], ["beat"]], ids=" ".join)
@pytest.mark.parametrize("missing", COMPLETE)
def test_a_missing_setting_is_named(refusal, command, missing):
    printed = refusal(command, {name: value for name, value in COMPLETE.items() if name != missing})
    assert [name for name in COMPLETE if name in printed] == [missing]


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("SEALBOARD_DATABASE_URL", "sqlite:///CANARY.db", "database_url must start with postgresql://"),
        ("SEALBOARD_DATABASE_URL", "postgresql://me:CANARY/x@db/sealboard", "database_url is not a valid URL"),
        ("SEALBOARD_DATABASE_URL", "", "need database_url"),
        ("SEALBOARD_BROKER_URL", "memory://CANARY", "broker_url must start with redis://"),
        ("SEALBOARD_SECRET_KEY", "CANARY", "secret_key"),
    ],
)
def test_a_setting_that_cannot_work_is_named_but_not_quoted(refusal, name, value, reason):
    printed = refusal(["web"], COMPLETE | {name: value})
    assert reason in printed
    assert "CANARY" not in printed


def test_health_fails_when_nothing_listens(capsys):
    assert main(["health", f"127.0.0.1:{free_port()}"]) == 1
    assert "No answer" in capsys.readouterr().out
    assert main(["health", "127.0.0.1:http"]) == 2

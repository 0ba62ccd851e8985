import sys

import pytest

from dashboard import config
from dashboard.errors import UsageError
from dashboard.notify.channels import check_destinations

ROUTE = "[alerts.routes.ops]\n"
MATTERMOST = "[chat.mattermost]\ntoken = 'qzgakf1nx3yt9dr4n8585ihbxy'\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "settings.toml").write_text(text)
        return config.load(file=tmp_path / "settings.toml")

    return load


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (ROUTE, "needs apprise, webhook_url or both"),
        (ROUTE + "webhook_url = 'https://example.com/CANARY'", "needs a webhook_secret"),
        (ROUTE + "webhook_url = 'https://example.com'\nwebhook_secret = 'CANARY'", "at least 24 bytes"),
        (ROUTE + "webhook_url = 'https://example.com'\nwebhook_secret = 'whsec_CANARYabc'", "must be base64"),
        (ROUTE + "webhook_url = 'file:///CANARY'", "http:// or https://"),
        (ROUTE + "webhook_url = 'https://example.com:CANARY/'", "http:// or https://"),
        (ROUTE + "apprise = 'json://x'\nnamespaces = ['Shop']", "not a name or pattern"),
        ("[chat.slack]\nsigning_secret = 'CANARY'\nteams = ['T1']", "at least 16"),
        ("[chat.slack]\nsigning_secret = 'CANARY-long-enough-for-it'", "chat.slack.teams"),
        (MATTERMOST + "teams = ['t']", "chat.mattermost.url"),
        (MATTERMOST + "teams = []\nurl = 'https://chat.example.com'", "chat.mattermost.teams"),
        ("[chat.mattermost]\nurl = 'https://chat.example.com'\nteams = ['t']", "no token for the team t"),
        (MATTERMOST + "url = 'https://chat.example.com'\ntokens.t = 'CANARY'", "at least 16"),
        (MATTERMOST + "teams = ['t']\nurl = 'https://a:CANARY@chat.example.com'", "without a user name"),
    ],
)
def test_a_mistake_is_named_without_quoting_a_secret(load, text, complaint):
    with pytest.raises(UsageError, match=complaint) as error:
        load(text)
    assert "CANARY" not in str(error.value)


def test_secrets_can_come_from_variables_as_files_leave_them(load, monkeypatch):
    monkeypatch.setenv("SEALBOARD_ALERTS__ROUTES__OPS__WEBHOOK_SECRET", "CANARY" * 4 + "\n")
    monkeypatch.setenv("SEALBOARD_ALERTS__ROUTES__OPS__APPRISE", "json://a/?to=CANARY,b\njson://c\n")
    monkeypatch.setenv("SEALBOARD_CHAT__SLACK__SIGNING_SECRET", "CANARY" * 4 + "\n")
    loaded = load(ROUTE + "webhook_url = 'https://example.com/CANARY'\n[chat.slack]\nteams = ['T1']")
    route = loaded.alerts.routes["ops"]
    assert route.signing_key == b"CANARY" * 4
    assert [url.get_secret_value() for url in route.apprise] == ["json://a/?to=CANARY,b", "json://c"]
    assert loaded.chat.slack.signing_secret.get_secret_value() == "CANARY" * 4
    assert "CANARY" not in repr(loaded)


def test_a_teams_token_can_come_from_a_variable(load, monkeypatch):
    monkeypatch.setenv("SEALBOARD_CHAT__MATTERMOST__TOKENS__RDC9BGRIK", "CANARY" * 4 + "\n")
    loaded = load(f"[chat.mattermost]\nurl = 'https://chat.example.com'\ntokens.other = '{'o' * 26}'")
    tokens = {team: token.get_secret_value() for team, token in loaded.chat.mattermost.tokens.items()}
    assert tokens == {"other": "o" * 26, "rdc9bgrik": "CANARY" * 4}
    assert "CANARY" not in repr(loaded)


def test_start_up_names_the_apprise_url_that_is_wrong_by_its_place(load, caplog):
    alerts = load(ROUTE + "apprise = ['json://127.0.0.1', 'nonsense://CANARY']").alerts
    with pytest.raises(UsageError, match=r"alerts\.routes\.ops, apprise 2: Apprise does not understand") as error:
        check_destinations(alerts)
    assert "CANARY" not in str(error.value) + caplog.text


def test_start_up_says_how_to_install_apprise_only_when_it_is_needed(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    check_destinations(load(ROUTE + f"webhook_url = 'https://example.com'\nwebhook_secret = '{'s' * 24}'").alerts)
    with pytest.raises(UsageError, match=r"pip install 'sealboard\[apprise\]'"):
        check_destinations(load(ROUTE + "apprise = ['json://127.0.0.1']").alerts)

import pytest

from dashboard.config.chat import ChatConfig
from tests.support.servers.receivers import MATTERMOST_TOKEN, SLACK_SECRET, Receiver, shown, slash_command

GRANTS = [
    {"users": ["U1"], "role": "operator"},
    {"users": ["VIEWER"], "role": "viewer"},
    {"users": ["SHOP"], "role": "operator", "clusters": ["prod"], "namespaces": ["shop"]},
]


class Chat:
    def __init__(self, vendor, client, server):
        self.vendor, self.client, self.server = vendor, client, server

    def command(self, text, **fields):
        return slash_command(self.vendor, text, self.server.url, **fields)

    def post(self, body, headers):
        return self.client.post(f"/chat/{self.vendor}", body, "application/x-www-form-urlencoded", headers=headers)

    def say(self, text, **fields):
        response = self.post(*self.command(text, **fields))
        assert response.status_code == 200
        assert response.json()["response_type"] == "ephemeral"
        assert b"CANARY" not in response.content
        return shown(response.json())


@pytest.fixture
def chat_with(db, settings, client):
    client.handler.enforce_csrf_checks = True
    with Receiver() as server:
        common = {"url": server.url, "teams": ["T1"], "grants": GRANTS}
        chat = ChatConfig(
            slack=common | {"signing_secret": SLACK_SECRET}, mattermost=common | {"token": MATTERMOST_TOKEN}
        )
        settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"chat": chat, "allow_actions": ("resync",)})
        yield lambda vendor: Chat(vendor, client, server)


@pytest.fixture(params=["slack", "mattermost"])
def any_chat(request, chat_with):
    return chat_with(request.param)


@pytest.fixture
def slack(chat_with):
    return chat_with("slack")

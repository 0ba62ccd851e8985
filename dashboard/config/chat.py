"""Slash commands. docs/chat.md describes them for users."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from dashboard.config.access import GrantConfig
from dashboard.config.section import Names, Section, origin_of


def _web_address(url: str) -> str:
    if origin_of(url) is None or "@" in url:
        raise ValueError("give an http:// or https:// URL without a user name")
    return url


WebAddress = Annotated[str, AfterValidator(_web_address)]
# A secret that was read from a file tends to end in a newline.
Credential = Annotated[
    SecretStr, Field(min_length=16), BeforeValidator(lambda value: value.strip() if isinstance(value, str) else value)
]


class ChatGrantConfig(GrantConfig):
    users: Names = Field(min_length=1)  # ids, since people can change their names


class ChatService(Section):
    url: WebAddress  # follow-ups go to this scheme, host and port only
    teams: Names = Field(min_length=1)
    grants: tuple[ChatGrantConfig, ...] = ()

    def serves(self, team: str) -> bool:
        return team in self.teams


class SlackConfig(ChatService):
    url: WebAddress = "https://hooks.slack.com"
    signing_secret: Credential


class MattermostConfig(ChatService):
    """A slash command belongs to one team, and Mattermost makes a token for each command."""

    tokens: dict[str, Credential] = Field(default_factory=dict)  # by team id
    teams: Names = ()
    token: Credential | None = None  # for those of `teams` that have none in `tokens`

    def serves(self, team: str) -> bool:
        return team in self.tokens or team in self.teams

    @model_validator(mode="after")
    def _has_a_token_for_each_team(self) -> Self:
        if not self.tokens and not self.teams:
            raise ValueError("give chat.mattermost.tokens, or a token and chat.mattermost.teams")
        if self.token is None and (without := [team for team in self.teams if team not in self.tokens]):
            raise ValueError(f"chat.mattermost.tokens has no token for the team {without[0]}")
        return self


class ChatConfig(Section):
    slack: SlackConfig | None = None
    mattermost: MattermostConfig | None = None

    @property
    def used(self) -> bool:
        return bool(self.slack or self.mattermost)

    def service(self, vendor: str) -> ChatService | None:
        return {"slack": self.slack, "mattermost": self.mattermost}.get(vendor)

    def grants_of(self, key: str) -> tuple[GrantConfig, ...]:
        """Takes a principal's key, which holds the vendor and the user's id, as in chat:slack:U012AB3CD."""
        vendor, _, user = key.removeprefix("chat:").partition(":")
        service = self.service(vendor)
        return tuple(grant for grant in service.grants if user in grant.users) if service else ()

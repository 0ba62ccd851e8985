"""Who may sign in, and the grants that the settings file gives."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from dashboard.config.section import Names, Section

RoleName = Literal["viewer", "operator", "admin"]
MAX_PATTERNS = 100
DEFAULT_TOKEN_DAYS = 90
_PATTERN = re.compile(r"[-a-z0-9_.*]{1,253}")


def valid_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    if len(patterns) > MAX_PATTERNS:
        raise ValueError(f"a grant takes at most {MAX_PATTERNS} patterns")
    for pattern in patterns:
        if not _PATTERN.fullmatch(pattern):
            raise ValueError(f"{pattern!r} is not a name or pattern: use lower case, digits, - and *, as in team-*")
    return patterns


Patterns = Annotated[Names, AfterValidator(valid_patterns)]


class GrantConfig(Section):
    """A role, limited to these clusters and namespaces. An empty list means all."""

    role: RoleName
    clusters: Patterns = ()
    namespaces: Patterns = ()


class GroupGrantConfig(GrantConfig):
    """One `[[grants]]` table."""

    group: str


class OidcConfig(Section):
    """The `[oidc]` table. The endpoints come from the issuer's discovery document."""

    issuer: str = Field(pattern=r"^(https://[^\s?#]+|http://(localhost|127\.0\.0\.1|\[::1\])([:/][^\s?#@]*)?)$")
    client_id: str = Field(min_length=1)
    client_secret: SecretStr
    name: str = "single sign-on"
    scopes: Names = ("openid", "profile", "email")
    groups_claim: str = "groups"
    token_auth_method: Literal["client_secret_basic", "client_secret_post"] | None = None

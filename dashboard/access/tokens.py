"""Creates API tokens, and finds the principal for a token that a request carries."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from dashboard.access.principal import Principal, Rule
from dashboard.models.access import Grant, Token, digest_of


@transaction.atomic
def create_token(name: str, rule: Rule, expires_at: datetime | None = None) -> str:
    token = Token(name=name, expires_at=expires_at)
    secret = token.generate()
    token.save()
    Grant.objects.create(
        token=token, role=rule.role, clusters=", ".join(rule.clusters), namespaces=", ".join(rule.namespaces)
    )
    return secret


def authenticate(authorization: str) -> Principal | None:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer":
        return None
    token = Token.objects.usable().filter(digest=digest_of(secret.strip())).first()
    if token is None:
        return None
    token.note_use(timezone.now())
    return Principal.for_token(token)

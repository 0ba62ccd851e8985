"""What every template may ask about the signed-in user. Each answer is worked out only if it is used."""

from functools import partial
from typing import Any

from django.http import HttpRequest

from dashboard.access.sign_in.account import has_password
from dashboard.models import Token


def account(request: HttpRequest) -> dict[str, Any]:
    return {"has_password": partial(has_password, request), "expiring_tokens": partial(_expiring_tokens, request)}


def _expiring_tokens(request: HttpRequest) -> list[Token]:
    principal = getattr(request, "principal", None)  # public pages have none
    return Token.objects.expiring() if principal and principal.is_unlimited_admin else []

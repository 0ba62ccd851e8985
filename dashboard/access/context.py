"""What every template may ask about the signed-in user. Each answer is worked out only if it is used."""

from functools import partial
from typing import Any

from django.http import HttpRequest

from dashboard.access.account import has_password


def account(request: HttpRequest) -> dict[str, Any]:
    return {"has_password": partial(has_password, request)}

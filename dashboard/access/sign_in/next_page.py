"""Remembers the page that someone asked for before signing in, and returns them to it."""

from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme

REMEMBERED_FOR = timedelta(minutes=15)


def asked_for(request: HttpRequest) -> str:
    return _if_same_site(request, request.GET.get("next", ""))


def remember(response: HttpResponse, target: str) -> None:
    """Uses a cookie, because a one-time link is printed without the target. An empty target deletes the cookie."""
    response.set_cookie(
        settings.NEXT_COOKIE_NAME,
        iri_to_uri(target),
        max_age=REMEMBERED_FOR if target else 0,
        path=settings.SESSION_COOKIE_PATH,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def remembered(request: HttpRequest) -> str:
    return _if_same_site(request, request.COOKIES.get(settings.NEXT_COOKIE_NAME, ""))


def redirect_to(target: str) -> HttpResponse:
    return HttpResponseRedirect(target or settings.LOGIN_REDIRECT_URL)


def back_to_sign_in(problem: str, target: str) -> HttpResponse:
    query = {"problem": problem} | ({"next": target} if target else {})
    return HttpResponseRedirect(reverse("access:sign-in", query=query))


def _if_same_site(request: HttpRequest, target: str) -> str:
    return target if url_has_allowed_host_and_scheme(target, request.get_host(), request.is_secure()) else ""

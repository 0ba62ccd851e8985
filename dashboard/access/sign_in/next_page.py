"""The page that somebody asked for before they had to sign in."""

from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme

REMEMBERED_FOR = timedelta(minutes=15)


def asked_for(request: HttpRequest) -> str:
    return _if_ours(request, request.GET.get("next", ""))


def remember(response: HttpResponse, target: str) -> None:
    """For a one-time link, which comes from a terminal and so cannot carry it. An empty target forgets it."""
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
    return _if_ours(request, request.COOKIES.get(settings.NEXT_COOKIE_NAME, ""))


def redirect_to(target: str) -> HttpResponse:
    return HttpResponseRedirect(target or settings.LOGIN_REDIRECT_URL)


def back_to_sign_in(problem: str, target: str) -> HttpResponse:
    query = {"problem": problem} | ({"next": target} if target else {})
    return HttpResponseRedirect(reverse("access:sign-in", query=query))


def _if_ours(request: HttpRequest, target: str) -> str:
    return target if url_has_allowed_host_and_scheme(target, request.get_host(), request.is_secure()) else ""

"""Finds each request's principal. A request without one is refused, unless its view has `login_not_required`."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions import middleware as sessions
from django.contrib.sessions.exceptions import SessionInterrupted
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin

from dashboard.access import tokens
from dashboard.access.principal import Principal
from dashboard.access.problems import is_api, problem

View = TypeVar("View", bound=Callable[..., HttpResponseBase])
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


def accepts_tokens(view: View) -> View:
    """Lets a view outside the API, such as /metrics, be called with a token."""
    view.accepts_tokens = True  # type: ignore[attr-defined]
    return view


class AccessMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if not getattr(view, "login_required", True):
            return None
        for_programs = is_api(request) or getattr(view, "accepts_tokens", False)
        principal = _token_or_session_principal(request) if for_programs else _session_principal(request)
        if principal is None:
            in_browser = request.headers.get("Sec-Fetch-Mode") == "navigate"
            return _ask_for_token(request) if for_programs and not in_browser else _ask_to_sign_in(request)
        request.principal = principal  # type: ignore[attr-defined]
        if "\0" in request.path_info or "\0" in unquote(request.META.get("QUERY_STRING", "")):
            raise BadRequest("An address may not hold a NUL character.")  # PostgreSQL rejects it in a query
        return None

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if not response.has_header("Cache-Control"):  # a cached page would be out of date, or another user's
            add_never_cache_headers(response)
        return response


def _session_principal(request: HttpRequest) -> Principal | None:
    if not isinstance(request.user, User):
        return None
    in_admin = request.resolver_match is not None and request.resolver_match.namespace == "admin"
    return Principal.for_user(request.user, "admin" if in_admin else "browser")


def _token_or_session_principal(request: HttpRequest) -> Principal | None:
    if authorization := request.headers.get("Authorization"):
        return tokens.authenticate(authorization)
    # The API has no CSRF check, so a session cookie is accepted only for reading.
    return _session_principal(request) if request.method in SAFE_METHODS else None


def _ask_for_token(request: HttpRequest) -> HttpResponse:
    if "Authorization" in request.headers:
        detail = "The token is unknown, expired or revoked. Send it as: Authorization: Bearer TOKEN"
    else:
        detail = "Send a token as: Authorization: Bearer TOKEN. `sealboard token create` makes one."
    return problem(401, detail, headers={"WWW-Authenticate": 'Bearer realm="Sealboard"'})


def _ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if "HX-Request" not in request.headers:
        return redirect_to_login(request.get_full_path())
    # Not a redirect, because htmx would follow it and put the sign-in form inside the open page.
    sign_in = redirect_to_login(_open_page(request)).url
    return HttpResponse("Your session has ended.", "text/plain", 401, headers={"X-Sign-In": sign_in})


def _open_page(request: HttpRequest) -> str:
    try:
        return urlsplit(request.headers.get("HX-Current-URL", ""))._replace(scheme="", netloc="").geturl()
    except ValueError:
        return ""


class SessionMiddleware(sessions.SessionMiddleware):
    """Lets pages be read while the database cannot be written, as on a full disk."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        try:
            return super().process_response(request, response)
        except SessionInterrupted:  # Django raises this for any failure to save the session
            # Showing a notice removes it from the session. If that cannot be saved, it is only shown once more.
            if request.method in SAFE_METHODS and response.status_code == 200:
                return response
            raise

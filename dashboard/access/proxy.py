"""Running behind a reverse proxy. The host and scheme come from `public_url`, not from forwarded headers."""

from collections.abc import Callable
from ipaddress import ip_address
from urllib.parse import urljoin, urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.request import split_domain_port, validate_host
from django.urls import is_valid_path

# Programs call these by a Pod's address or a Service's name. That is safe, because these routes sign nobody in and
# build no link from the Host header.
FOR_ANY_HOST = ("/healthz", "/readyz", "/metrics", "/api/", "/chat/")
_UNKNOWN_HOST = "Sealboard is not set up for this address. Set public_url (in the Helm chart, publicUrl) to it."


class PublicUrlMiddleware:
    """Restores the scheme, host and path that the browser used. It must be the first middleware."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        public = urlsplit(settings.SEALBOARD.public_url)
        prefix = public.path.rstrip("/")
        if prefix and _has_prefix(prefix, request.path_info):
            request.path_info = request.path_info.removeprefix(prefix) or "/"
            request.path = prefix + request.path_info
        host = request.META.get("HTTP_HOST") or request.META["SERVER_NAME"]
        if public.scheme == "https":
            request.META["HTTP_HOST"] = public.netloc
            request.META["wsgi.url_scheme"] = "https"
        elif not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
            if not public.netloc and not request.path_info.startswith(FOR_ANY_HOST):
                return HttpResponse(_UNKNOWN_HOST, "text/plain", 400)
            request.META["HTTP_HOST"] = public.netloc or "localhost"
        return self.get_response(request)


def _has_prefix(prefix: str, path: str) -> bool:
    """Whether the proxy left the prefix in the path.

    Some proxies strip it and some do not. A route can also look like the prefix, as /sealedsecrets may.
    """
    if settings.SEALBOARD.proxy_strips_prefix or not f"{path}/".startswith(f"{prefix}/"):
        return False
    return not _is_served(path) or _is_served(path.removeprefix(prefix))


def _is_served(path: str) -> bool:
    return path.startswith("/static/") or bool(is_valid_path(path))


def public_address(request: HttpRequest, path: str) -> str:
    """Uses the Host header only if `public_url` is not set, because a proxy may put the backend's address there."""
    return urljoin(settings.SEALBOARD.public_url or request.build_absolute_uri("/"), path)


def client_address(request: HttpRequest) -> str:
    """The proxy adds the last address in X-Forwarded-For. A client can forge the earlier ones."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "") if settings.SEALBOARD.public_url else ""
    try:
        return str(ip_address(forwarded.rpartition(",")[2].partition("%")[0].strip()))
    except ValueError:
        return str(request.META.get("REMOTE_ADDR", ""))

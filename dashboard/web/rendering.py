"""What every page shares: one URL serves the page or its fragment, and an unchanged page is not drawn again."""

import hashlib
import time
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.views.decorators.http import require_http_methods, require_safe
from django.views.decorators.vary import vary_on_headers

from dashboard import queries
from dashboard.access.principal import principal_of
from dashboard.web.caveats import caveats

VERSION = "Sealboard-Version"
REDRAW_SECONDS = 20  # words such as "3 min ago" grow old without any change in the data
PAGE_SIZE = 50

Context = dict[str, Any]
View = Callable[..., HttpResponse]
PageFunction = Callable[..., Context | HttpResponse]


def live_page(
    template: str, section: str, also_follows: Callable[..., Hashable] | None = None
) -> Callable[[PageFunction], View]:
    """A page that redraws when a verdict changes, or the value that `also_follows` gives for the view's arguments."""

    def decorate(function: PageFunction) -> View:
        @require_safe
        @vary_on_headers("HX-Request")
        @wraps(function)
        @queries.reading_clusters_once()
        def view(request: HttpRequest, **arguments: Any) -> HttpResponse:
            # Taken first, so that a change made while the page is drawn shows at the next poll.
            principal, now = principal_of(request), int(time.time())
            digest = _digest(
                request, queries.revision(principal), also_follows and also_follows(principal, **arguments)
            )
            if any(_shows(request, f"{digest}-{now - age}") for age in range(REDRAW_SECONDS)):
                return _unchanged(request)
            return _draw(request, template, section, f"{digest}-{now}", function(request, **arguments))

        return view

    return decorate


def form_page(template: str, section: str) -> Callable[[PageFunction], View]:
    """A page that holds still, so that what is confirmed is what was read. Its polls only prove the connection."""

    def decorate(function: PageFunction) -> View:
        @require_http_methods(["GET", "HEAD", "POST"])
        @vary_on_headers("HX-Request")
        @wraps(function)
        def view(request: HttpRequest, **arguments: Any) -> HttpResponse:
            if request.method == "GET" and _shows(request, "still"):
                return _unchanged(request)
            return _draw(request, template, section, "still", function(request, **arguments))

        return view

    return decorate


def _digest(request: HttpRequest, *facts: Hashable) -> str:
    return hashlib.sha256(repr((request.get_full_path(), facts)).encode()).hexdigest()[:16]


def _is_fragment(request: HttpRequest) -> bool:
    return bool(request.htmx)  # type: ignore[attr-defined]


def _shows(request: HttpRequest, version: str) -> bool:
    return _is_fragment(request) and request.headers.get(VERSION) == version


def _unchanged(request: HttpRequest) -> HttpResponse:
    return HttpResponse(status=204, headers={VERSION: request.headers[VERSION]})


def _draw(
    request: HttpRequest, template: str, section: str, version: str, context: Context | HttpResponse
) -> HttpResponse:
    """A context may set `http_status`, and `cluster_in_view` to leave out the caveats of other clusters."""
    if isinstance(context, HttpResponse):
        return context
    frame = {
        "frame": "web/fragment.html" if _is_fragment(request) else "web/frame.html",
        "section": section,
        "version": version,
        "interval": settings.SEALBOARD.intervals.page,
        "caveats": caveats(principal_of(request), context.get("cluster_in_view", "")),
    }
    return TemplateResponse(
        request, template, frame | context, status=context.get("http_status"), headers={VERSION: version}
    )

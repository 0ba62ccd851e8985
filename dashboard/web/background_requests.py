"""Lets a page that someone is loading go ahead of the requests with which open pages ask for changes.

Python runs one thread at a time, and a request gives way to all the other busy threads at each row that it reads. So
among many requests at once, each takes many times as long.
"""

import threading
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

from dashboard.access.problems import is_api
from dashboard.web.rendering import VERSION

MAX_GIVING_WAY_SECONDS = 1.0
MAX_QUEUE_SECONDS = 2.5  # well below the time after which a browser calls the server unreachable


class BackgroundRequestsMiddleware:
    """Open pages' requests run one at a time, and each first waits for the pages that are being loaded."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response
        self._background_turn = threading.Lock()
        self._load_ended = threading.Condition()
        self._loading = 0

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.method != "GET" or is_api(request):  # these can wait for minutes, and would hold up every page
            return self._get_response(request)
        return self._in_background(request) if request.headers.get(VERSION) else self._load(request)

    def _load(self, request: HttpRequest) -> HttpResponseBase:
        with self._load_ended:
            self._loading += 1
        try:
            return self._get_response(request)
        finally:
            with self._load_ended:
                self._loading -= 1
                self._load_ended.notify_all()

    def _in_background(self, request: HttpRequest) -> HttpResponseBase:
        gives_way_until = time.monotonic() + MAX_GIVING_WAY_SECONDS
        has_turn = self._background_turn.acquire(timeout=MAX_QUEUE_SECONDS)
        try:
            with self._load_ended:
                self._load_ended.wait_for(lambda: not self._loading, gives_way_until - time.monotonic())
            return self._get_response(request)
        finally:
            if has_turn:
                self._background_turn.release()

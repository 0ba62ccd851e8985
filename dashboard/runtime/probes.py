"""/healthz and /readyz for the processes that serve no pages."""

import json
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

from django.db import connection
from waitress.server import create_server

from dashboard.celery import app
from dashboard.health import database_answers
from dashboard.runtime.supervisor import Parts
from dashboard.system.database import why_unwritable


class Pulse:
    """When a loop last did its work. It can only do so while it is connected to the broker."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._last: float | None = None

    def beat(self, **_: object) -> None:
        self._last = time.monotonic()

    def is_recent(self) -> bool:
        return self._last is not None and time.monotonic() - self._last < self._patience


class Probes:
    """A WSGI application. A restart cures neither the broker nor the database, so they fail only /readyz."""

    def __init__(self, name: str, pulse: Pulse, *, uses_database: bool) -> None:
        self._name = name
        self._pulse = pulse
        self._uses_database = uses_database

    def as_parts(self, listener: socket.socket | None) -> Parts:
        if listener is None:
            return {}
        return {"probes": create_server(self, sockets=[listener], threads=3, ident="sealboard").run}

    def __call__(self, environ: dict[str, Any], start_response: Callable[..., object]) -> Iterable[bytes]:
        check = {"/healthz": self._stuck, "/readyz": self._not_working}.get(environ["PATH_INFO"])
        body: dict[str, object]
        if check is None:
            status, body = "404 Not Found", {"detail": "Ask for /healthz or /readyz."}
        elif stopped := check():
            status, body = (
                "503 Service Unavailable",
                {"detail": f"Not working: {', '.join(stopped)}.", "stopped": stopped},
            )
        else:
            status, body = "200 OK", {"status": "ok"}
        start_response(status, [("Content-Type", "application/json")])
        return [json.dumps(body).encode()]

    def _stuck(self) -> list[str]:
        return [self._name] if not self._pulse.is_recent() and _broker_answers() else []

    def _not_working(self) -> list[str]:
        stopped = ["broker"] if not _broker_answers() else [] if self._pulse.is_recent() else [self._name]
        if not self._uses_database:
            return stopped
        with closing(connection):
            if not database_answers():
                return [*stopped, "database"]
            return [*stopped, "database writes"] if why_unwritable() else stopped


def _broker_answers() -> bool:
    options = {**app.conf.broker_transport_options, "socket_timeout": 2, "socket_connect_timeout": 2}
    try:
        with app.connection_for_write(transport_options=options) as broker:
            broker.ensure_connection(max_retries=0)  # connecting sends a PING
    except Exception:  # each transport has errors of its own
        return False
    return True

"""Waitress, sized so that open waits cannot hold up a page."""

import logging
import socket

from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from dashboard.config import Config
from dashboard.system.open_files import affordable_connections
from dashboard.wsgi import application

log = logging.getLogger(__name__)

PAGE_THREADS = 16
PAGE_CONNECTIONS = 500
MAX_BODY_BYTES = 2 << 20
MAX_ANSWER_BYTES = 1 << 30


def http_server(config: Config, listener: socket.socket) -> BaseWSGIServer | MultiSocketServer:
    connections = min(config.max_waits + PAGE_CONNECTIONS, affordable_connections())
    if connections < config.max_waits + PAGE_CONNECTIONS:
        log.warning(
            "The limit on open files (ulimit -n) allows only %d connections and %d waits at once",
            connections,
            config.max_waits,
        )
    return create_server(
        application,
        sockets=[listener],
        threads=config.max_waits + PAGE_THREADS,
        connection_limit=connections,  # further clients wait their turn
        asyncore_use_poll=True,
        channel_request_lookahead=1,  # lets a wait notice that its client has left
        max_request_body_size=MAX_BODY_BYTES,
        outbuf_overflow=MAX_ANSWER_BYTES,  # or a long answer goes through a temporary file, which a full disk refuses
        clear_untrusted_proxy_headers=False,  # the access middleware decides which to believe
        ident="sealboard",
    )

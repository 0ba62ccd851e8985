"""The web server: Waitress, with enough threads that open waits and inquiries cannot delay a page."""

import logging
import socket
import time
from functools import partial
from typing import Any

from waitress.server import create_server

from dashboard.actions.inquiries import asking
from dashboard.config import Config
from dashboard.runtime import connection_pool
from dashboard.runtime.supervisor import CHECK_SECONDS, Component, supervise
from dashboard.system import tuning
from dashboard.system.open_files import affordable_connections
from dashboard.wsgi import application

log = logging.getLogger(__name__)

PAGE_THREADS = 16
PAGE_CONNECTIONS = 500
MAX_BODY_BYTES = 2 << 20
MAX_ANSWER_BYTES = 1 << 30
# However many requests and waits are open, `sealboard web` takes no more PostgreSQL connections than this.
POOL_SIZE = 16


def run(config: Config, listener: socket.socket) -> int:
    pool = connection_pool.component(POOL_SIZE, timeout=5)
    return supervise(f"the web server on {config.bind}", [component(config, listener), pool])


def component(config: Config, listener: socket.socket) -> Component:
    tuning.for_requests()
    limit = min(config.max_waits + PAGE_CONNECTIONS, affordable_connections())
    if limit < config.max_waits + PAGE_CONNECTIONS:
        log.warning(
            "The limit on open files (ulimit -n) allows only %d connections and %d waits at once",
            limit,
            config.max_waits,
        )
    server = create_server(
        application,
        sockets=[listener],
        threads=config.max_waits + asking.AT_ONCE + PAGE_THREADS,
        connection_limit=limit,  # further clients wait in the socket's backlog
        asyncore_use_poll=True,
        channel_request_lookahead=1,  # lets a wait notice that its client has disconnected
        max_request_body_size=MAX_BODY_BYTES,
        outbuf_overflow=MAX_ANSWER_BYTES,  # a longer answer goes through a temporary file, which fails on a full disk
        clear_untrusted_proxy_headers=False,  # the access middleware decides which headers to trust
        ident="sealboard",
    )
    return Component("web", server.run, partial(_finish_requests, server))


def _finish_requests(server: Any) -> None:
    while any(channel.requests or channel.total_outbufs_len for channel in list(server.active_channels.values())):
        time.sleep(CHECK_SECONDS)

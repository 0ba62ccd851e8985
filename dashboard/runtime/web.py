"""The web server on its own."""

import socket
import time
from functools import partial
from typing import Any

from django.db import connections

from dashboard.config import Config
from dashboard.http_server import http_server
from dashboard.runtime.supervisor import TICK, Parts, supervise

# However many requests and waits are open, a web process takes no more connections than this.
POOL = {"min_size": 2, "max_size": 16, "max_idle": 60, "timeout": 5, "reconnect_timeout": 2}
POOL_CHECK_SECONDS = 2


def run(config: Config, listener: socket.socket) -> int:
    database: Any = connections["default"]
    database.settings_dict["OPTIONS"]["pool"] = POOL
    server = http_server(config, listener)
    parts: Parts = {"web": server.run, "pool": partial(_drop_dead_connections, database.pool)}
    return supervise(f"the web server on {config.bind}", parts, partial(_finish_requests, server))


def _drop_dead_connections(pool: Any) -> None:
    """Left to itself after a restart of PostgreSQL, the pool makes a request back off for each one that it meets."""
    pool.open()
    while True:
        time.sleep(POOL_CHECK_SECONDS)
        pool.check()


def _finish_requests(server: Any) -> None:
    while any(channel.requests or channel.total_outbufs_len for channel in list(server.active_channels.values())):
        time.sleep(TICK)

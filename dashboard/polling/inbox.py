"""A poller's one thread owns the cache and the database. Threads that wait on the network hand it their results."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from dashboard.system.threads import DaemonPool

Result = TypeVar("Result")
LONGEST_GATHERING = 0.25  # so that a flood of changes cannot put off storing them


class Inbox:
    def __init__(self) -> None:
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def post(self, handler: Callable[..., None], *args: Any) -> None:
        self._calls.put(partial(handler, *args))

    def send_out(self, pool: DaemonPool, call: Callable[[], Result], then: Callable[[Future[Result]], None]) -> None:
        pool.submit(call).add_done_callback(partial(self.post, then))

    def handle(self, wait: float) -> None:
        """Runs what has come, waiting that long for the first."""
        with suppress(Empty):
            self._calls.get(timeout=wait)()
            until = time.monotonic() + LONGEST_GATHERING
            while time.monotonic() < until:
                self._calls.get_nowait()()


class Every:
    """Says yes at most once in so many seconds."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next = 0.0

    def due(self) -> bool:
        now = time.monotonic()
        if now < self._next:
            return False
        self._next = now + self._seconds
        return True

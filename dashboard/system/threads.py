"""Helpers for threads that wait on the network or run until the process stops."""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

STOPPING = threading.Event()  # the supervisor sets it at shutdown, which ends pollers and open waits


class DaemonPool:
    """A thread pool that, unlike ThreadPoolExecutor, lets the process exit while a call hangs."""

    def __init__(self, threads: int) -> None:
        self._waiting: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._closed = False
        self._unstarted = threading.Semaphore(threads)  # most pools never need all their threads
        self._idle = threading.Semaphore(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        self._waiting.put(None)

    def submit(self, call: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._waiting.put((call, future))
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True, name="pool").start()
        return future

    def each(self, call: Callable[[Item], Result], items: Iterable[Item]) -> list[tuple[Item, Future[Result]]]:
        return [(item, self.submit(partial(call, item))) for item in items]

    def _work(self) -> None:
        while (job := self._waiting.get()) and not self._closed:
            _settle(*job)
            del job  # an idle thread would keep a large result in memory
            self._idle.release()
        self._waiting.put(None)  # stops the next thread


def in_thread(call: Callable[[], Result]) -> Future[Result]:
    """For rare work, which does not merit a pool of idle threads."""
    future: Future[Result] = Future()
    threading.Thread(target=_settle, args=(call, future), daemon=True, name="call").start()
    return future


def _settle(call: Callable[[], Result], future: Future[Result]) -> None:
    try:
        future.set_result(call())
    except Exception as error:
        future.set_exception(error)


class Every:
    """`due()` is true at its first call, and after that at most once in the given number of seconds."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next = 0.0

    @property
    def is_due(self) -> bool:
        """What `due()` would return, without starting the next period."""
        return time.monotonic() >= self._next

    def due(self) -> bool:
        if not self.is_due:
            return False
        self._next = time.monotonic() + self._seconds
        return True

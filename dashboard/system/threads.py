"""A few threads for calls that wait on the network. Unlike an executor's, they never hold up the process's exit."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class DaemonPool:
    def __init__(self, threads: int) -> None:
        self._waiting: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._closed = False
        for _ in range(threads):
            threading.Thread(target=self._work, daemon=True, name="pool").start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        self._waiting.put(None)

    def submit(self, call: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._waiting.put((call, future))
        return future

    def each(self, call: Callable[[Item], Result], items: Iterable[Item]) -> list[tuple[Item, Future[Result]]]:
        return [(item, self.submit(partial(call, item))) for item in items]

    def _work(self) -> None:
        while (job := self._waiting.get()) and not self._closed:
            call, future = job
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
            del job, call, future  # a finished list is large
        self._waiting.put(None)  # passes the word on to the next thread


STOPPING = threading.Event()  # set when the process shuts down, so that pollers and waits end

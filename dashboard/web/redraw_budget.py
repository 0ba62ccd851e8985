"""Limits the processor time that open pages take, so that many of them cannot slow down the pages that people load."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SHARE = 0.2  # of a core
BURST_SECONDS = 0.5  # of processor time, which can be spent at once before any redraw is put off
MAX_OVERSPENT_SECONDS = 0.1
MAX_DELAY_SECONDS = 8
# On a machine that is short of time, every page gets that old, and its request stops waiting for its turn in
# BackgroundRequestsMiddleware. They must not all be drawn together then.
AT_ONCE = 2


class RedrawBudget:
    """The further redraws exceed their share, the older a page must be to be redrawn. So the oldest go first."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(AT_ONCE)
        self._spent, self._spent_at = 0.0, time.monotonic()

    @contextmanager
    def turn(self, age: float) -> Iterator[bool]:
        """Yields whether to redraw a page that was drawn `age` seconds ago, and counts the time that this takes."""
        min_age = MAX_DELAY_SECONDS * max(0, self._add(0) - BURST_SECONDS) / MAX_OVERSPENT_SECONDS
        if age < min_age or not self._slots.acquire(blocking=False):
            yield False
            return
        started = time.thread_time()
        try:
            yield True
        finally:
            self._slots.release()
            self._add(time.thread_time() - started)

    def _add(self, seconds: float) -> float:
        """Returns what has been spent beyond the share."""
        with self._lock:
            now = time.monotonic()
            left_over = max(0, self._spent - SHARE * (now - self._spent_at))
            self._spent, self._spent_at = min(left_over + seconds, BURST_SECONDS + MAX_OVERSPENT_SECONDS), now
            return self._spent

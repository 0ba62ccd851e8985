"""Waiting for things that other processes do."""

import time
from datetime import UTC, datetime, timedelta


def eventually(check, timeout=30, interval=0.05):
    """Call `check` until it returns something true, and return that. A failed assertion counts as "not yet"."""
    __tracebackhide__ = True
    started = time.monotonic()
    deadline = started + timeout
    while True:
        try:
            result = check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        else:
            if result:
                return result
            if time.monotonic() > deadline:
                raise AssertionError(f"{getattr(check, '__qualname__', check)} still gave {result!r} after {timeout} s")
        time.sleep(max(interval, min((time.monotonic() - started) / 8, 0.5)))  # a long wait must not use a whole core


def next_second():
    """Return once the clock shows a later second: Kubernetes' times cannot order two writes within one."""
    time.sleep(1.01 - time.time() % 1)


def timestamp(seconds_ahead=0):
    return (datetime.now(UTC) + timedelta(seconds=seconds_ahead)).strftime("%Y-%m-%dT%H:%M:%SZ")

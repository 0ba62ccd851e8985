"""What the threads of one process need to know of each other."""

import signal
import threading

from dashboard.system import threads

STOPPING = threads.STOPPING


_parts: list[threading.Thread] = []


def collect_stop_signals() -> list[int]:
    """A list that gains each one. Setting an Event in the handler could deadlock with the code that it interrupted."""
    received: list[int] = []
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, lambda number, _: received.append(number))
    return received


def watch(thread: threading.Thread) -> None:
    _parts.append(thread)


def stopped_parts() -> list[str]:
    """The embedded worker or beat can die while HTTP still answers."""
    return [thread.name for thread in _parts if not thread.is_alive()]

"""Runs a process's components. The main thread does nothing else, so it handles a signal even if they all hang."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from dashboard.system import tuning
from dashboard.system.threads import STOPPING

log = logging.getLogger(__name__)
STOP_SECONDS = 20  # the compose file and the chart allow 30
CHECK_SECONDS = 0.1


class Component(NamedTuple):
    name: str
    run: Callable[[], object]  # runs in a thread, and returns only if the component has failed or was stopped
    stop: Callable[[], object] | None = None  # returns once the work under way is finished


def supervise(description: str, components: list[Component]) -> int:
    """Runs until SIGINT or SIGTERM (exit code 0), or until a component ends (exit code 1). Stops them in order."""
    # The name of a component that has ended, or "" for a signal. Unlike an Event, this queue is safe in a handler.
    endings: SimpleQueue[str] = SimpleQueue()
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, lambda *_: endings.put(""))
    threads = [threading.Thread(target=_run, args=(each, endings), name=each.name, daemon=True) for each in components]
    tuning.after_server_setup()
    for thread in threads:
        thread.start()
    log.info("Started %s", description)

    ended = None
    while ended is None:
        with suppress(Empty):  # a signal that another thread receives does not interrupt the wait
            ended = endings.get(timeout=1)
    if ended:
        log.critical("Stopping, since %s ended", ended)
    else:
        log.info("Stopping")
    exit_code = 1 if ended else 0
    STOPPING.set()
    # Exiting early loses nothing: unfinished work is stored as rows, and the next worker continues it.
    deadline = threading.Timer(STOP_SECONDS, os._exit, [exit_code])
    deadline.daemon = True
    deadline.start()
    for component in components:
        if component.stop:
            component.stop()
    return exit_code


def _run(component: Component, endings: SimpleQueue[str]) -> None:
    try:
        component.run()
    except Exception:
        log.exception("%s failed", component.name)
    finally:
        endings.put(component.name)

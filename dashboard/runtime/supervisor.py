"""A process's main thread only supervises, so that it hears a signal whatever the others are stuck in."""

import gc
import logging
import os
import threading
import time
from collections.abc import Callable

from dashboard import liveness

log = logging.getLogger(__name__)
STOP_SECONDS = 20  # the compose file and the chart allow 30
TICK = 0.1
Parts = dict[str, Callable[[], object]]  # each runs in a thread of its name, and must never end


def supervise(description: str, parts: Parts, stop: Callable[[], object]) -> int:
    """Runs until a signal comes, or until a part ends: then the exit code has the process started again."""
    signalled = liveness.collect_stop_signals()
    for name, target in parts.items():
        thread = threading.Thread(target=target, name=name, daemon=True)
        thread.start()
        liveness.watch(thread)
    gc.freeze()  # or every full collection walks all of Django again
    log.info("Started %s", description)

    while not signalled and not liveness.stopped_parts():
        time.sleep(TICK)
    if signalled:
        log.info("Stopping")
    else:
        log.critical("Stopping, since %s ended", ", ".join(liveness.stopped_parts()))
    exit_code = 0 if signalled else 1
    liveness.STOPPING.set()
    # Unfinished work is a row, which another process takes up.
    last_resort = threading.Timer(STOP_SECONDS, os._exit, [exit_code])
    last_resort.daemon = True
    last_resort.start()
    stop()
    return exit_code

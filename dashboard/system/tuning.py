"""Tunes the interpreter and the allocator for the kind of command that the process runs."""

import atexit
import gc
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from glibc's malloc.h


def for_command(*, keeps_what_it_reads: bool) -> None:
    _expect_lists()
    if keeps_what_it_reads:
        gc.disable()
    atexit.register(gc.freeze)  # the collection at exit would be a sixth of a short command's time


def for_server() -> None:
    """glibc keeps the freed memory of up to eight arenas for each core, and a server has a thread for each watch."""
    import ctypes  # the other commands would pay for it at every start

    _expect_lists()
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # macOS and musl have none
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 128 << 10)  # otherwise it rises, and a list's buffer is never given back


def after_server_setup() -> None:
    gc.freeze()  # otherwise every full collection walks all of Django again


def for_requests() -> None:
    # Requests leave garbage. At the threshold for lists, collecting it would more than double a page's time.
    gc.set_threshold(2000)
    # A request gives way at each row that it reads, and by default a busy thread then keeps it waiting for 5 ms.
    sys.setswitchinterval(0.001)


def _expect_lists() -> None:
    gc.set_threshold(50_000)  # a list makes objects by the thousand, and none of them is garbage

"""Keeps the web server within the process's limit on open files, which is only 256 in a macOS shell."""

import resource

from dashboard.config import Config

WANTED = 10_240  # macOS refuses more
RESERVED = 96  # files kept for the pollers' watches, the workers and the logs
PER_CONNECTION = 3  # its socket, and SQLite's two files while its request runs


def fit_to_limit(config: Config) -> Config:
    """Raises the limit as far as allowed. If it is still low, waits get at most half of the connections."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, _at_most_wanted(hard)), hard))
    return config.model_copy(update={"max_waits": min(config.max_waits, affordable_connections() // 2)})


def affordable_connections() -> int:
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return max(8, (_at_most_wanted(soft) - RESERVED) // PER_CONNECTION)


def _at_most_wanted(limit: int) -> int:
    return WANTED if limit == resource.RLIM_INFINITY else min(limit, WANTED)

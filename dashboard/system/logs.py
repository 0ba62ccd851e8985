"""Keeps secret values out of logs: an exception is logged by its type and stack, never by its message."""

import json
import logging
import sys
import threading
import traceback
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from dashboard.config import Config

log = logging.getLogger(__name__)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {_message(record)}"
        return "\n".join(filter(None, (line, _exception(record))))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        if exception := _exception(record):
            entry["exception"] = exception
        return json.dumps(entry)


def describe(error: BaseException | None) -> str:
    """The types and stacks of the whole chain. A message could quote the object that was being read."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    parts = ("".join(traceback.format_tb(each.__traceback__)) + _type_of(each) for each in reversed(chain))
    return "\nled to\n".join(parts)


def capture_everything() -> None:
    """Sends warnings and uncaught exceptions to the log. Python would print them itself, messages included."""
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: log.critical("The process failed", exc_info=error)
    threading.excepthook = lambda failure: log.critical("A thread failed", exc_info=failure.exc_value)


def settings_for(config: Config) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"text": {"()": TextFormatter}, "json": {"()": JsonFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": config.log_format}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "dashboard": {"level": config.log_level.upper()},
            "django": {"handlers": [], "level": "ERROR"},
            "psycopg": {"level": "ERROR"},
            "urllib3": {"level": "ERROR"},
            "waitress.queue": {"level": "ERROR"},
        },
    }


def _message(record: logging.LogRecord) -> str:
    """Libraries put exceptions into their messages too. Celery passes a failed task's as text, under `exc`."""
    template = str(_without_text(record.msg))
    if not record.args:
        return template
    if not isinstance(record.args, Mapping):
        return template % tuple(map(_without_text, record.args))
    values = {name: _without_text(value) for name, value in record.args.items()}
    if isinstance(record.args.get("exc"), str):
        values["exc"] = _type_of(record.exc_info[1]) if record.exc_info else "an exception"
    return template % values


def _exception(record: logging.LogRecord) -> str:
    return describe(record.exc_info[1]) if record.exc_info else ""


def _without_text(value: object) -> object:
    return _type_of(value) if isinstance(value, BaseException) else value


def _type_of(error: BaseException | None) -> str:
    return f"{type(error).__module__}.{type(error).__qualname__}"

import json
import logging
import subprocess
import sys

import pytest
from celery import Celery

from dashboard.system.logs import JsonFormatter, TextFormatter

VALUE = "CANARY-value"
log = logging.getLogger(__name__)


def fail():
    try:
        raise KeyError(VALUE)
    except KeyError as error:
        raise ValueError(VALUE) from error


@pytest.mark.parametrize("formatter", [TextFormatter(), JsonFormatter()], ids=["text", "json"])
def test_an_exception_is_logged_by_type_and_place_however_it_is_passed(formatter, caplog):
    try:
        fail()
    except ValueError as error:
        log.exception("as the cause")
        log.error("as an argument: %r", error)
        log.error("by name: %(why)s", {"why": error})
        log.error(error)
    Celery(set_as_current=False, fixups=[]).task(fail, shared=False).apply()
    lines = [formatter.format(record) for record in caplog.records]
    assert len(lines) == 5
    assert all("builtins.ValueError" in line and VALUE not in line for line in lines)
    assert "builtins.KeyError" in lines[0]
    assert "in fail" in lines[0]


def test_a_json_entry_is_one_line_whatever_its_message_holds(caplog):
    log.warning("%s is 100%% odd", 'a\n"b"\x1b\u2028')
    line = JsonFormatter().format(caplog.records[0])
    assert line.isprintable()
    entry = json.loads(line)
    assert entry.pop("time").endswith("+00:00")
    assert entry == {"level": "warning", "logger": __name__, "message": 'a\n"b"\x1b\u2028 is 100% odd'}


def test_what_python_would_print_by_itself_is_logged_too():
    script = """
import logging.config, sys, threading, warnings
from dashboard import config
from dashboard.system import logs
logging.config.dictConfig(logs.settings_for(config.Config(log_format="json")))
logs.capture_everything()
warnings.warn("careful")
thread = threading.Thread(target=int, args=sys.argv[1:])
thread.start()
thread.join()
int(sys.argv[1])
"""
    printed = subprocess.run([sys.executable, "-c", script, VALUE], capture_output=True, text=True, timeout=60).stderr
    assert [json.loads(line)["level"] for line in printed.splitlines()] == ["warning", "critical", "critical"]
    assert VALUE not in printed

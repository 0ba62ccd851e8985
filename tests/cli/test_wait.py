import os
import pty
import subprocess
import sys
from argparse import ArgumentTypeError
from contextlib import suppress

import pytest

from dashboard.cli.commands.wait import duration
from tests.support.paths import RECORDINGS
from tests.support.raw import recorded, write_list
from tests.support.sealboard.commands import sealboard


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("1.5s", 1.5), ("1h30m", 5400), ("250ms", 0.25), ("0", 0)])
def test_durations_are_read_as_kubectl_reads_them(text, seconds):
    assert duration(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-5s", "5d", "inf", "1e9", "999h"])
def test_a_bad_duration_is_refused(text):
    with pytest.raises(ArgumentTypeError):
        duration(text)


@pytest.mark.parametrize(
    ("recording", "name", "code", "expected"),
    [
        ("healthy", "team-b8f6/db", 0, "generation 2 is unsealed"),
        ("healthy", "team-b8f6/other", 3, "waiting for the SealedSecret to be created"),
        ("foreign-key", "team-2d1c/db", 1, "decrypt-failed"),
        ("value-edited", "team-76b4/db", 1, "secret-edited"),
        ("update-not-processed", "team-0e39/db", 3, "waiting for the controller to handle generation 2"),
    ],
)
def test_a_dump_answers_at_once(recording, name, code, expected):
    done = sealboard("wait", "--dump", RECORDINGS / f"{recording}.json", name)
    assert (done.code, expected in done.out) == (code, True)


@pytest.mark.parametrize(("event_version", "code"), [("100", 3), ("300", 0)])
def test_an_event_of_the_same_second_counts_only_if_it_came_after_the_spec(tmp_path, event_version, code):
    *others, sealed, secret, event = recorded("old-healthy-stamped")
    del sealed["spec"]["template"]["metadata"]["annotations"], secret["metadata"]["annotations"]
    sealed["metadata"] |= {"generation": 3, "resourceVersion": "200"}
    for entry in sealed["metadata"]["managedFields"]:
        entry["time"] = event["lastTimestamp"]
    event["metadata"]["resourceVersion"], event["count"] = event_version, 2
    path = write_list(tmp_path / "old.json", [*others, sealed, secret, event])
    assert sealboard("wait", "--dump", path, "team-d790/db").code == code


@pytest.mark.parametrize("args", [[], ["shop/db", "-f", "x"], ["-f", RECORDINGS / "healthy.json"]])
def test_bad_usage_is_refused(args):
    assert sealboard("wait", "--dump", RECORDINGS / "healthy.json", *args).code == 2


def test_a_terminal_gets_a_spinner_and_colour():
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", "from dashboard.cli.main import main; main()", "wait", "team-231e/db"]
    command += ["--dump", RECORDINGS / "never-processed.json"]
    environment = {"TERM": "xterm", "PYTHONUTF8": "1"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment), suppress(OSError):
        os.close(terminal)
        shown = b""
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"\x1b[?25l" in shown  # the spinner hides the cursor
    assert b"\x1b[31mTimed out" in shown

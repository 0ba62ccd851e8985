"""Runs `sealboard` in this process."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from dashboard.cli.main import main


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def item(self):
        (item,) = self.json["items"]
        return item

    @property
    def codes(self):
        return [finding["code"] for finding in self.item["findings"]]


def sealboard(*args, stdin=b"", **settings):
    """Keywords are settings. Whatever it prints is searched for secret values."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    variables = {f"SEALBOARD_{name.upper()}": json.dumps(value) for name, value in settings.items()}
    with (
        mock.patch.dict(os.environ, variables),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        code = main(list(map(str, args)))
    done = Done(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    assert not any(canary in done.out + done.err for canary in ("CANARY", "Q0FOQVJZ"))
    return done

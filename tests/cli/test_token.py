import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from dashboard.cli.main import main


def token(folder, *args):
    command = [sys.executable, "-m", "dashboard", "token", *args, "--data-dir", folder]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_a_token_is_created_listed_and_revoked(tmp_path):
    limits = ["--cluster", "prod-*", "-n", "shop,bank", "--expires", "30d"]
    created = token(tmp_path, "create", "ci", "--role", "operator", *limits)
    assert re.fullmatch(r"sealboard_[\w-]{43}\n", created.stdout)
    assert created.stderr == ""
    assert not any(created.stdout.strip().encode() in file.read_bytes() for file in tmp_path.iterdir())

    assert token(tmp_path, "revoke", "ci").returncode == 0
    listed = token(tmp_path, "list").stdout
    assert re.search(r"#1 +ci +revoked +\d{4}-.* never +operator of shop, bank in prod-\*", listed)
    missing = token(tmp_path, "revoke", "cj")
    assert (missing.returncode, "there is no token 'cj'" in missing.stderr) == (2, True)
    with closing(sqlite3.connect(next(tmp_path.glob("*.sqlite3")))) as database:
        audited = database.execute("SELECT event FROM dashboard_auditentry ORDER BY id").fetchall()
    assert audited == [("token.create",), ("token.revoke",)]


def test_a_token_ends_unless_told_never_the_list_warns_and_no_dead_link_is_printed(tmp_path):
    assert "--expires" in token(tmp_path, "create", "usual", "--role", "viewer").stderr
    token(tmp_path, "create", "lasting", "--role", "viewer", "--expires", "never")
    token(tmp_path, "link")
    with closing(sqlite3.connect(next(tmp_path.glob("*.sqlite3")))) as database, database:
        days = "SELECT round(julianday(expires_at) - julianday(created_at)) FROM dashboard_token ORDER BY id"
        assert database.execute(days).fetchall() == [(90,), (None,)]
        database.execute(
            "UPDATE dashboard_token SET created_at = datetime('now', '-87 days'), "
            "expires_at = datetime('now', '+3 days') WHERE id = 1"
        )
        database.execute("UPDATE auth_user SET is_active = 0")
    assert re.fullmatch(r"Warning: token #1 expires on .*\n", token(tmp_path, "list").stderr)
    refused = token(tmp_path, "link")
    assert (refused.returncode, refused.stdout, "local-admin is not active" in refused.stderr) == (2, "", True)


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["ci", "--namespace", ""], "is not a name or pattern"),
        (["ci", "--cluster", "Prod"], "use lower case"),
        (["ci", "--expires", "soon"], "such as 30m"),
        (["c\x1b[31mi"], "printable"),
    ],
)
def test_bad_input_is_refused_with_the_reason(capsys, args, reason):
    with pytest.raises(SystemExit, match="2"):
        main(["token", "create", "--role", "viewer", *args])
    assert reason in capsys.readouterr().err

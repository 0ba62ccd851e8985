"""Real processes that run short of open files or disk, or whose files are damaged."""

import os
import re
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import urllib3

from dashboard.system import data_dir
from tests.support.paths import RECORDINGS
from tests.support.sealboard.served import SEALBOARD, Served
from tests.support.servers.processes import free_port
from tests.support.servers.programs import UnavailableError
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

DUMP = RECORDINGS / "healthy.json"
LOW_LIMIT = ["sh", "-c", 'ulimit -Sn 128 && ulimit -Hn 256 && exec "$@"', "sh"]


def run(*args, prefix=(), env=None, **streams):
    command = [*prefix, *SEALBOARD, *map(str, args)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(command, text=True, timeout=120, env=os.environ | (env or {}), **streams)


def serve(folder, **options):
    return run("serve", "--example", "--bind", f"127.0.0.1:{free_port()}", "--data-dir", folder, **options)


def assert_one_line(done, cause, code=2):
    assert re.fullmatch(f"sealboard: .*{cause}.*\n", done.stderr), done.stderr
    assert done.returncode == code


def on_own_disk(folder, then="true"):
    """A command prefix under which the folder, with what it holds, is a small file system that nobody else sees."""
    unshare = ["unshare", "-m" if os.geteuid() == 0 else "-rm"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        raise UnavailableError("this machine does not let us make a mount namespace")
    script = f'cd "$0" && mount -t tmpfs -o size=24m tmpfs "$0" && cp -a . "$0" && cd / && {then} && exec "$@"'
    return [*unshare, "sh", "-c", script, str(folder)]


@pytest.fixture(scope="module")
def migrated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    return folder, run("token", "create", "tests", "--role", "admin", "--data-dir", folder).stdout.strip()


@pytest.fixture
def folder(migrated, tmp_path):
    return shutil.copytree(migrated[0], tmp_path / "data")


@pytest.fixture
def served(migrated):
    server = Served(dumps=[str(DUMP)])
    shutil.copytree(migrated[0], server.data_dir / "data")
    server.command += ["--data-dir", str(server.data_dir / "data")]
    server._token = migrated[1]
    yield server
    server.stop()


def statuses_of_many_requests(client):
    """In a row, which reaches every thread of the server, and then more at once than 256 files would allow."""

    def ask(_):
        return client.request("GET", "/api/v1/clusters", headers={"Connection": "close"}).status

    with ThreadPoolExecutor(150) as pool:
        return {*map(ask, range(160)), *pool.map(ask, range(150))}


def test_serve_answers_every_request_with_256_open_files(served):
    served.command[:0] = LOW_LIMIT
    served.start()
    assert re.search(r"open files +256 +256 ", Path(f"/proc/{served.pid}/limits").read_text())
    assert statuses_of_many_requests(served) == {200}
    # Each of the server's threads has had a request by now, and none may have kept its database files.
    eventually(lambda: len(list(Path(f"/proc/{served.pid}/fd").iterdir())) < 96)
    assert "Too many open files" not in served.log.read_text()


def test_on_a_full_disk_reads_work_and_readyz_says_so_until_there_is_room(served):
    folder = served.data_dir / "data"
    served.command[:0] = on_own_disk(folder)
    served.start()
    inside = Path(f"/proc/{served.pid}/root{folder}")
    cookie = urllib3.request("GET", served.link, redirect=False).headers.getlist("Set-Cookie")
    browser = {"Cookie": "; ".join(each.partition(";")[0] for each in cookie)}
    eventually(lambda: "1 synced" in served.request("GET", "/", token="", headers=browser).data.decode())

    with pytest.raises(OSError, match="No space left"):
        (inside / "filler").write_bytes(bytes(24 << 20))
    eventually(lambda: "the database's disk is full" in served.request("GET", "/readyz").json()["detail"])
    assert served.request("GET", "/readyz").status == 503
    # The token has never been used, so each of these tries to note its use.
    for path in ("/healthz", "/metrics", "/api/v1/summary", "/api/v1/sealedsecrets"):
        assert served.request("GET", path).status == 200, path
    for path in ("/", "/admin/"):
        assert served.request("GET", path, token="", headers=browser).status == 200, path
    silence = {"cluster": "healthy", "until": (datetime.now(UTC) + timedelta(hours=1)).isoformat(), "reason": "x"}
    refused = served.request("POST", "/api/v1/silences", json=silence)
    assert (refused.status, "disk is full" in refused.json()["detail"]) == (503, True), refused.data

    (inside / "filler").unlink()
    assert served.request("GET", "/readyz").status == 200
    eventually(lambda: served.get("summary")["counts"]["synced"] == 1)


def test_a_change_that_a_full_disk_keeps_out_is_never_green_and_arrives_once_there_is_room(cluster, namespace, folder):
    cluster.sync(cluster.seal(namespace))
    served = Served(cluster, data_dir=str(folder), namespaces=[namespace])
    served.command[:0] = on_own_disk(folder)
    assert served.token
    with served:
        served.item_in_state("synced", namespace)
        filler = Path(f"/proc/{served.pid}/root{folder}/filler")
        with pytest.raises(OSError, match="No space left"):
            filler.write_bytes(bytes(24 << 20))
        cluster.kubectl("-n", namespace, "patch", "secret", "db", "-p", '{"stringData": {"password": "edited"}}')
        eventually(lambda: served.get("summary")["counts"]["synced"] == 0)
        filler.unlink()
        served.item_in_state("drifted", namespace)


@pytest.mark.parametrize(
    ("then", "cause"),
    [
        ('mount -o remount,ro "$0"', "Read-only file system"),
        ('! cat /dev/zero 2>/dev/null >"$0/filler"', "disk is full"),
    ],
    ids=["read-only", "full"],
)
def test_a_data_folder_that_cannot_be_written_is_one_line(folder, then, cause):
    prefix = on_own_disk(folder, then)
    assert_one_line(serve(folder, prefix=prefix), cause)
    assert_one_line(run("token", "link", "--data-dir", folder, prefix=prefix), "(disk is full|opened for writing)")


def overwrite_a_table(path):
    """One that start-up does not read."""
    with closing(sqlite3.connect(path)) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'dashboard_auditentry'")
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: os.truncate(path, path.stat().st_size // 2),
        lambda path: os.truncate(path, 0),
        lambda path: path.write_text("not a database\n" * 100),
        overwrite_a_table,
    ],
    ids=["half", "empty", "text", "one page"],
)
def test_a_damaged_database_is_one_line_and_is_left_as_it_is(folder, damage):
    path = folder / "sealboard.sqlite3"
    damage(path)
    before = path.read_bytes()
    assert_one_line(serve(folder), f"{path}: the database is .*cut short. Restore it")
    assert path.read_bytes() == before


def test_an_empty_file_that_never_held_anything_is_a_new_database(tmp_path):
    (tmp_path / "sealboard.sqlite3").touch()
    assert data_dir.database_file(tmp_path) == tmp_path / "sealboard.sqlite3"


@pytest.mark.parametrize("command", ["token list", "cluster list", "manage migrate"])
def test_other_commands_name_a_damaged_database_too(folder, command):
    os.truncate(folder / "sealboard.sqlite3", 10_000)
    assert_one_line(run(*command.split(), env={"SEALBOARD_DATA_DIR": str(folder)}), "damaged or cut short")


@pytest.mark.parametrize(
    "args",
    [
        ["--help"],
        ["dump", "--dump", DUMP],
        ["check", "--dump", DUMP],
        ["check", "--dump", DUMP, "-o", "json"],
        ["wait", "--dump", DUMP, "team-b8f6/db"],
        ["stamp", "--check", DUMP],
        ["digest", DUMP],
    ],
    ids=lambda args: " ".join(each for each in args if each != DUMP),
)
def test_output_to_a_full_disk_is_one_line(args):
    with Path("/dev/full").open("w") as full:
        assert_one_line(run(*args, stdout=full), "cannot write to standard output: No space left on device")


def test_a_server_that_cannot_print_its_link_ends_and_a_token_that_was_not_printed_does_not_exist(folder):
    with Path("/dev/full").open("w") as full:
        assert_one_line(serve(folder, stdout=full), "No space left on device")
        done = run("token", "create", "lost", "--role", "admin", "--data-dir", folder, stdout=full)
    assert_one_line(done, "No space left on device")
    with closing(sqlite3.connect(folder / "sealboard.sqlite3")) as database:
        assert database.execute("SELECT name FROM dashboard_token").fetchall() == [("tests",)]


def test_a_dump_that_was_written_only_in_part_is_no_success(tmp_path):
    prefix = ["sh", "-c", 'ulimit -f 1 && exec "$@"', "sh"]
    env = {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}  # the limit would leave cut-off .pyc files
    with (tmp_path / "dump.json").open("w") as file:
        done = run("dump", "--dump", DUMP, prefix=prefix, stdout=file, env=env)
    assert_one_line(done, "File too large")


def test_a_closed_pipe_or_output_is_one_line():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert_one_line(run("check", "--dump", DUMP, stdout=pipe), "Broken pipe", code=141)
    assert_one_line(run("check", "--dump", DUMP, prefix=["sh", "-c", 'exec "$@" >&-', "sh"]), "Bad file descriptor")


@pytest.mark.parametrize("redirect", ["2>/dev/full", "2>&-"])
def test_a_broken_standard_error_changes_neither_the_exit_code_nor_the_output(redirect):
    done = run("check", "--dump", DUMP, "nothing", prefix=["sh", "-c", f'exec "$@" {redirect}', "sh"])
    assert (done.returncode, done.stdout) == (1, "")

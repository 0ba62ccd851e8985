"""The folder that holds the embedded database and the generated session key, which only their owner may read."""

import os
import secrets
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from dashboard.errors import UsageError

USED_MARK = "database-used"  # if this file exists, an empty database has lost its content and is not a new one


def prepare(folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot use {folder} as the data folder: {error.strerror}") from None
    return folder


def database_file(folder: Path) -> Path:
    # SQLite gives its -wal and -shm files the mode of the database.
    path = _private_file(folder, "sealboard.sqlite3", _empty_database())
    if not path.stat().st_size and (path.parent / USED_MARK).exists():
        # SQLite would treat an empty file as a new database, which would hide the loss.
        raise UsageError(f"{path}: the database is cut short. Restore it from a backup, or delete it to start afresh")
    return path


def mark_database_used(folder: Path) -> None:
    _private_file(folder, USED_MARK, b"")


def _empty_database() -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA user_version = 0")  # any write adds the header, so the file is never empty
        return database.serialize()


def secret_key(folder: Path) -> str:
    path = _private_file(folder, "secret-key", secrets.token_urlsafe(64).encode())
    try:
        key = path.read_text(errors="ignore").strip()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(key) < 50:
        raise UsageError(f"{path} is damaged. Delete it to get a new key, which signs everybody out")
    return key


def _private_file(folder: Path, name: str, content: bytes) -> Path:
    path = prepare(folder) / name
    try:
        if not path.exists():
            _create_once(path, content)
        if path.stat().st_mode & 0o077:
            path.chmod(0o600)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return path


def _create_once(path: Path, content: bytes) -> None:
    """Linking a finished file is atomic, so processes that start together agree on one content."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(content)
        draft.flush()
        with suppress(FileExistsError):
            os.link(draft.name, path)

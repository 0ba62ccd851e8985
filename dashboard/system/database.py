"""Why the database failed, in fixed words: a driver's own message can quote a row or an address."""

import os
import tempfile
from pathlib import Path

from django.db import Error, connection

FULL = "the database's disk is full"
READ_ONLY = "the database is read-only"
DAMAGED = "the database is damaged or cut short"
_BY_SQLITE_CODE = {
    "FULL": FULL,
    "READONLY": READ_ONLY,
    "CORRUPT": DAMAGED,
    "NOTADB": DAMAGED,
    "IOERR": "the database's disk is full or failing",
    "CANTOPEN": "the database's files cannot be opened for writing",
}
_BY_SQLSTATE = {"53100": FULL, "25006": READ_ONLY, "XX001": DAMAGED, "XX002": DAMAGED}
SPARE_BYTES = 64 << 10


def storage_fault(error: BaseException) -> str:
    """Empty unless the error comes from the disk or the database's files."""
    cause = error.__cause__ if isinstance(error, Error) else None
    if name := getattr(cause, "sqlite_errorname", ""):  # such as SQLITE_IOERR_WRITE
        return _BY_SQLITE_CODE.get(name.split("_")[1], "")
    return _BY_SQLSTATE.get(getattr(cause, "sqlstate", ""), "")


def why_unwritable() -> str:
    """Tries a write that changes nothing. Empty when it works."""
    try:
        with connection.cursor() as cursor:
            if connection.vendor != "sqlite":
                cursor.execute("SHOW transaction_read_only")
                return READ_ONLY if cursor.fetchone() == ("on",) else ""
            cursor.execute("PRAGMA user_version = 0")
            cursor.execute("SELECT file FROM pragma_database_list")
            (file,) = cursor.fetchone()
    except Error as error:
        return storage_fault(error) or "a write to the database failed"
    return _why_no_room(Path(file).parent) if file else ""


def _why_no_room(folder: Path) -> str:
    """SQLite reuses the space of its log, so small writes can go on succeeding for a while on a full disk."""
    try:
        with tempfile.TemporaryFile(dir=folder) as spare:
            spare.write(os.urandom(SPARE_BYTES))
    except OSError as error:
        return f"the database's folder cannot be written ({error.strerror})"
    return ""

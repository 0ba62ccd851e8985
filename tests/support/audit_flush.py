"""Lets Django empty the audit log between transactional tests, which the database's triggers otherwise refuse."""

import pytest

TABLE = "dashboard_auditentry"


def without_triggers(connection, statements):
    if connection.vendor == "postgresql":
        return [f"ALTER TABLE {TABLE} DISABLE TRIGGER USER", *statements, f"ALTER TABLE {TABLE} ENABLE TRIGGER USER"]
    with connection.cursor() as cursor:
        cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %s", [TABLE])
        triggers = dict(cursor.fetchall())
    return [*(f"DROP TRIGGER {name}" for name in triggers), *statements, *triggers.values()]


@pytest.fixture(scope="session", autouse=True)
def _flush_past_the_audit_triggers():
    # Not at the top: Django can import this only once its models package is loaded.
    from django.db.backends.base.operations import BaseDatabaseOperations

    flush = BaseDatabaseOperations.execute_sql_flush

    def flush_all(operations, statements):
        flush(operations, without_triggers(operations.connection, statements))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", flush_all)
        yield

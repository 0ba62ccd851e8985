"""Lets the database delete an audit entry whose `expires_at` has passed. Existing entries have none, and stay for good.

SQLite drops a table's triggers whenever a migration rebuilds it. Adding a nullable column does not rebuild it, but
after any migration that does, create the triggers of 0002 and then those below again.
"""

from typing import Any

from django.db import migrations, models

TABLE = "dashboard_auditentry"
ABORT = "BEGIN SELECT RAISE(ABORT, 'The audit log cannot be changed'); END"
FORWARD = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_delete BEFORE DELETE ON {TABLE} "
        f"WHEN OLD.expires_at IS NULL OR OLD.expires_at > datetime('now') {ABORT}",
    ],
    "postgresql": [
        f"DROP TRIGGER IF EXISTS audit_no_change ON {TABLE}",
        f"CREATE TRIGGER audit_no_change BEFORE UPDATE OR TRUNCATE ON {TABLE} EXECUTE FUNCTION audit_refuse()",
        f"CREATE TRIGGER audit_no_delete BEFORE DELETE ON {TABLE} FOR EACH ROW "
        "WHEN (OLD.expires_at IS NULL OR OLD.expires_at > now()) EXECUTE FUNCTION audit_refuse()",
    ],
}
BACKWARD = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS audit_no_{verb} BEFORE {verb} ON {TABLE} {ABORT}"
        for verb in ("update", "delete")
    ],
    "postgresql": [f"CREATE TRIGGER audit_no_delete BEFORE DELETE ON {TABLE} EXECUTE FUNCTION audit_refuse()"],
}


def allow_expiry(apps: Any, editor: Any) -> None:
    for statement in FORWARD[editor.connection.vendor]:
        editor.execute(statement)


def drop_delete_trigger(apps: Any, editor: Any) -> None:
    on_table = f" ON {TABLE}" if editor.connection.vendor == "postgresql" else ""
    editor.execute(f"DROP TRIGGER IF EXISTS audit_no_delete{on_table}")


def refuse_all_deletes(apps: Any, editor: Any) -> None:
    for statement in BACKWARD[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0011_lease_holder")]
    operations = [
        migrations.RunPython(drop_delete_trigger, refuse_all_deletes),
        migrations.AddField(
            model_name="auditentry",
            name="expires_at",
            field=models.DateTimeField(blank=True, db_index=True, help_text="Empty if it is kept for good", null=True),
        ),
        migrations.RunPython(allow_expiry, drop_delete_trigger),
    ]

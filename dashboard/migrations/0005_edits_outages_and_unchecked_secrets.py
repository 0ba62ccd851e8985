from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def mark_unchecked_secrets(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A poller rewrites only the rows whose verdicts change, so the others need the new column filled in here."""
    rows = apps.get_model("dashboard", "SealedSecret")._base_manager.using(schema_editor.connection.alias)
    for check in ("secret", "edits", "keys"):
        rows.filter(evidence__verdict_json__contains=f'"check":"{check}"').update(secret_checked=False)


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0004_cluster_left_out"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="sealedsecret",
            name="sealed_totals",
        ),
        migrations.AddField(
            model_name="sealedsecret",
            name="secret_checked",
            field=models.BooleanField(db_default=True, help_text="Every check of the Secret's content was made"),
        ),
        migrations.AddField(
            model_name="transition",
            name="keys",
            field=models.JSONField(db_default=[], default=list, help_text="Of an edit: the keys that it wrote"),
        ),
        migrations.AddField(
            model_name="transition",
            name="reason",
            field=models.TextField(blank=True, db_default="", help_text="Of an outage. It may name any namespace"),
        ),
        migrations.AddField(
            model_name="transition",
            name="writer",
            field=models.TextField(
                blank=True, db_default="", help_text="Of an edit: its field manager, if that is known"
            ),
        ),
        migrations.AlterField(
            model_name="sealedsecret",
            name="state_since",
            field=models.DateTimeField(help_text="When its state, or the finding that is shown with it, began"),
        ),
        migrations.AlterField(
            model_name="transition",
            name="kind",
            field=models.CharField(
                choices=[
                    ("listed", "Found by the first poll"),
                    ("created", "Created"),
                    ("changed", "Changed"),
                    ("deleted", "Deleted"),
                    ("edited", "Someone else wrote keys of the Secret"),
                    ("rewritten", "The same writer wrote again, and it is not known what"),
                    ("removed", "Someone removed sealed keys from the Secret"),
                    ("outage", "The cluster could no longer be read"),
                    ("recovered", "The cluster could be read again"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="sealedsecret",
            index=models.Index(
                condition=models.Q(("deleted_at", None)),
                fields=[
                    "cluster",
                    "state",
                    "urgency",
                    "secret_checked",
                    "severity",
                    "namespace",
                    "name",
                    "id",
                    "deleted_at",
                ],
                name="sealed_totals",
            ),
        ),
        migrations.RunPython(mark_unchecked_secrets, migrations.RunPython.noop),
    ]

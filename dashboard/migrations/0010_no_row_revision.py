from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0009_alert_field_names"),
    ]

    operations = [
        migrations.RemoveIndex(model_name="sealedsecret", name="sealed_by_revision"),
        migrations.RemoveField(model_name="sealedsecret", name="revision"),
        # These two models get new names in Python. Their tables keep their names, so no row is copied.
        migrations.AlterModelTable(name="evidence", table="dashboard_evidence"),
        migrations.RenameModel(old_name="Evidence", new_name="StoredVerdict"),
        migrations.AlterModelTable(name="finding", table="dashboard_finding"),
        migrations.RenameModel(old_name="Finding", new_name="StoredFinding"),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="storedverdict",
                    name="sealed_secret",
                    field=models.OneToOneField(
                        on_delete=models.CASCADE,
                        primary_key=True,
                        related_name="stored_verdict",
                        serialize=False,
                        to="dashboard.sealedsecret",
                    ),
                ),
            ]
        ),
    ]

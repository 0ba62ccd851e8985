from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0008_incidents_and_lost_secrets"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="alert",
            name="alert_over",
        ),
        migrations.RemoveIndex(model_name="alert", name="alert_with_news"),
        migrations.RenameField(model_name="alert", old_name="news_at", new_name="unannounced_since"),
        migrations.RenameField(model_name="alert", old_name="told", new_name="announced_conditions"),
        migrations.AlterField(
            model_name="alert",
            name="announced_conditions",
            field=models.TextField(blank=True, help_text="The conditions announced since the last recovery"),
        ),
        migrations.AlterField(
            model_name="alert",
            name="unannounced_since",
            field=models.DateTimeField(blank=True, help_text="When a change began to wait for a digest", null=True),
        ),
        migrations.AlterField(
            model_name="alert",
            name="breaks",
            field=models.PositiveIntegerField(default=0, help_text="How often it broke since it was last steady"),
        ),
        migrations.AlterField(
            model_name="alert",
            name="code",
            field=models.CharField(blank=True, help_text="Only for a cluster's finding", max_length=40),
        ),
        migrations.AlterField(
            model_name="alert",
            name="findings",
            field=models.TextField(blank=True, help_text="The finding codes at that time, to match silences against"),
        ),
        migrations.AlterField(
            model_name="alert",
            name="flipped_at",
            field=models.DateTimeField(help_text="When it last broke or recovered"),
        ),
        migrations.AlterField(
            model_name="alert",
            name="incidents",
            field=models.TextField(blank=True, help_text="The keys of the incidents that stay open until it recovers"),
        ),
        migrations.AlterField(
            model_name="alert",
            name="last_conditions",
            field=models.TextField(blank=True, help_text="The last conditions that were not empty"),
        ),
        migrations.AlterField(
            model_name="alert",
            name="namespace",
            field=models.CharField(
                blank=True, help_text="Only for a cluster's finding about one Secret", max_length=253
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="secret_lost",
            field=models.BooleanField(
                default=False, help_text="The Secret is missing for another reason than a failed unseal"
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="state",
            field=models.CharField(blank=True, help_text="The object's state, while something is wrong", max_length=10),
        ),
        migrations.AlterField(
            model_name="alertroute",
            name="seen",
            field=models.JSONField(
                default=dict, help_text="For each cluster, the revision that its alerts were last updated from"
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("announced_conditions", ""), ("conditions", "")),
                fields=["route", "flipped_at"],
                name="alert_over",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("unannounced_since__isnull", False)), fields=["route"], name="alert_unannounced"
            ),
        ),
    ]

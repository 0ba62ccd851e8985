from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("dashboard", "0002_audit_is_append_only"),
    ]

    operations = [
        migrations.AddField(
            model_name="sealedsecret",
            name="revision",
            field=models.PositiveBigIntegerField(db_default=0, help_text="Its cluster's, when the row last changed"),
        ),
        migrations.AddIndex(
            model_name="sealedsecret",
            index=models.Index(fields=["cluster", "revision"], name="sealed_by_revision"),
        ),
    ]

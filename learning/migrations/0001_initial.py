from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Evidence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.CharField(max_length=200)),
                ("quote", models.TextField()),
                ("timestamp", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "evidence",
            },
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.CharField(max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[("correction", "Correction"), ("approval", "Approval"), ("decision", "Decision")],
                        max_length=12,
                    ),
                ),
                ("author", models.CharField(default="person", max_length=8)),
                ("timestamp", models.DateTimeField()),
                ("text", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("actions", models.JSONField(blank=True, default=list)),
                ("confidence", models.FloatField()),
                ("frustration", models.FloatField(default=0)),
                ("labelled", models.BooleanField(default=False)),
            ],
            options={
                "verbose_name_plural": "feedback",
            },
        ),
        migrations.CreateModel(
            name="FeedbackLabel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.CharField(max_length=200)),
                ("kinds", models.JSONField(blank=True, default=list)),
            ],
        ),
    ]

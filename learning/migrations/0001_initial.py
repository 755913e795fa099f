import django.utils.timezone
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
            ],
            options={
                "verbose_name_plural": "feedback",
            },
        ),
        migrations.CreateModel(
            name="Guard",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("command", "Command"), ("path", "Path"), ("content", "Content")], max_length=8
                    ),
                ),
                ("pattern", models.CharField(max_length=500)),
                (
                    "mode",
                    models.CharField(
                        choices=[("off", "Off"), ("warn", "Warn"), ("ask", "Ask"), ("block", "Block")],
                        default="off",
                        max_length=8,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("stage", models.CharField(max_length=20)),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("wanted", models.IntegerField(default=0)),
                ("priority", models.FloatField(default=0)),
                ("holder", models.CharField(blank=True, max_length=200)),
                ("leased_until", models.DateTimeField(blank=True, null=True)),
                ("attempts", models.IntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("version", models.CharField(blank=True, max_length=200)),
            ],
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("correction", "Correction"),
                            ("preference", "Preference"),
                            ("decision", "Decision"),
                            ("pitfall", "Pitfall"),
                        ],
                        default="preference",
                        max_length=12,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("suggested", "Suggested"),
                            ("active", "Active"),
                            ("dismissed", "Dismissed"),
                            ("retired", "Retired"),
                        ],
                        default="suggested",
                        max_length=12,
                    ),
                ),
                (
                    "tier",
                    models.CharField(
                        choices=[("anchors", "Anchors"), ("longterm", "Longterm")], default="longterm", max_length=12
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[("learned", "Learned"), ("person", "Person"), ("agent", "Agent"), ("llm", "Llm")],
                        default="learned",
                        max_length=12,
                    ),
                ),
                ("text", models.TextField()),
                ("score", models.FloatField(default=0)),
                ("session_count", models.IntegerField(default=0)),
                ("peak_frustration", models.FloatField(default=0)),
                ("first_seen_at", models.DateTimeField(blank=True, null=True)),
                ("last_seen_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("activated_at", models.DateTimeField(blank=True, null=True)),
                ("written_in", models.CharField(blank=True, max_length=300)),
            ],
            options={
                "verbose_name_plural": "memories",
                "ordering": ["-score", "id"],
            },
        ),
        migrations.CreateModel(
            name="Serving",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sid", models.CharField(db_index=True, max_length=200)),
                ("via", models.CharField(max_length=12)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]

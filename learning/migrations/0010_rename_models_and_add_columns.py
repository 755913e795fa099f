from datetime import UTC, datetime

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

FORMS = [
    ("rule", "Rule"),
    ("order", "Order"),
    ("question", "Question"),
    ("retraction", "Retraction"),
    ("remark", "Remark"),
]


class Migration(migrations.Migration):
    dependencies = [
        ("learning", "0009_resume_long_sessions"),
        ("sessions_app", "0006_rename_sightings_to_git_evidence"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RenameModel("ModelCall", "LlmCall"),
        migrations.RenameModel("ModelReply", "LlmReply"),
        migrations.RenameModel("ModelSummary", "LlmSummary"),
        migrations.RenameModel("Enrolment", "LlmPermit"),
        migrations.RenameModel("Extent", "IndexedSize"),
        migrations.AlterModelOptions("LlmReply", {"verbose_name_plural": "LLM replies"}),
        migrations.AlterModelOptions("LlmSummary", {"verbose_name_plural": "LLM summaries"}),
        *(
            migrations.AlterField(
                model,
                "session",
                models.OneToOneField(
                    "sessions_app.session", models.CASCADE, primary_key=True, related_name=related_name, serialize=False
                ),
            )
            for model, related_name in [
                ("LlmSummary", "llm_summary"),
                ("LlmPermit", "llm_permit"),
                ("IndexedSize", "indexed_size"),
            ]
        ),
        migrations.AddField(model_name="guard", name="patterns", field=models.JSONField(default=dict)),
        migrations.AddField("job", "live", models.BooleanField(default=False)),
        migrations.AddField("job", "wave", models.SmallIntegerField(default=0)),
        migrations.AddField("job", "ended_at", models.DateTimeField(default=datetime(1970, 1, 1, tzinfo=UTC))),
        migrations.AddField("job", "state", models.JSONField(blank=True, default=dict)),
        migrations.RemoveIndex("job", "due_jobs"),
        migrations.RemoveField("job", "priority"),
        migrations.AddIndex(
            "job",
            models.Index(
                fields=["-live", "wave", "-ended_at", "id"], condition=models.Q(due_at__isnull=False), name="due_jobs"
            ),
        ),
        migrations.RenameModel("Observation", "StoredObservation"),
        migrations.AddField("storedobservation", "form", models.CharField(blank=True, choices=FORMS, max_length=12)),
        migrations.AddField("storedobservation", "prompt_hash", models.CharField(blank=True, max_length=12)),
        migrations.AddField("memory", "cause_gone_at", models.DateTimeField(blank=True, null=True)),
        migrations.AlterField(
            model_name="guardhit",
            name="mode",
            field=models.CharField(
                choices=[("off", "Off"), ("warn", "Warn"), ("ask", "Ask"), ("block", "Block"), ("allowed", "Allowed")],
                max_length=8,
            ),
        ),
        migrations.CreateModel(
            name="RepeatNote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sid", models.CharField(max_length=200)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("clause", models.TextField()),
                ("earlier", models.JSONField(blank=True, default=list)),
                ("asked", models.TextField(blank=True)),
                ("settled", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.project"
                    ),
                ),
                (
                    "suggestion",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="learning.memory",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ShownGuard",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sentence", models.TextField()),
                ("patterns", models.JSONField()),
                (
                    "mode",
                    models.CharField(
                        choices=[("off", "Off"), ("warn", "Warn"), ("ask", "Ask"), ("block", "Block")], max_length=8
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="memory",
            name="comes_from",
            field=models.CharField(blank=True, max_length=320),
        ),
        migrations.AddField(
            model_name="memory",
            name="line",
            field=models.IntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="line_text",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="memory",
            name="status",
            field=models.CharField(
                choices=[
                    ("suggested", "Suggested"),
                    ("active", "Active"),
                    ("dismissed", "Dismissed"),
                    ("retired", "Retired"),
                    ("written", "Written"),
                ],
                default="suggested",
                max_length=12,
            ),
        ),
        migrations.CreateModel(
            name="InstructionFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=300)),
                ("text", models.TextField(blank=True)),
                ("dates", models.JSONField(default=list)),
                ("readings", models.JSONField(default=dict)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.project"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("project", "name"), name="one_file_a_name")],
            },
        ),
        migrations.AddField(
            model_name="memory",
            name="removed_from_file",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="memory",
            name="repeated_despite_file",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="serving",
            name="left_out",
            field=models.CharField(blank=True, max_length=300),
        ),
        migrations.AlterField(
            model_name="memory",
            name="origin",
            field=models.CharField(
                choices=[
                    ("learned", "Learned"),
                    ("repository", "Repository"),
                    ("person", "Person"),
                    ("agent", "Agent"),
                    ("llm", "Llm"),
                    ("file", "File"),
                ],
                default="learned",
                max_length=12,
            ),
        ),
        migrations.CreateModel(
            name="SeenRulesFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(blank=True, max_length=16)),
                ("changed_at", models.DateTimeField(blank=True, null=True)),
                ("checkout", models.TextField(blank=True)),
                ("memories", models.JSONField(blank=True, default=dict)),
                ("ever_seen", models.JSONField(blank=True, default=list)),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.project"
                    ),
                ),
            ],
        ),
        migrations.AddField("memory", "scope_chosen_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("memory", "former_labels", models.TextField(blank=True)),
    ]

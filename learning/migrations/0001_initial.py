import datetime

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import learning.models.search


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("sessions_app", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Bookmark",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="sessions_app.session",
                    ),
                ),
                ("version", models.CharField(max_length=300)),
                ("event_id", models.BigIntegerField(default=0)),
                ("turns", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="DigestSchedule",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="digest_schedule",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                ("at", models.TimeField(default=datetime.time(8, 0), help_text="In the user's time zone.")),
            ],
        ),
        migrations.CreateModel(
            name="Enrolment",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="enrolment",
                        serialize=False,
                        to="sessions_app.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Extent",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="extent",
                        serialize=False,
                        to="sessions_app.session",
                    ),
                ),
                ("size", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="FeedbackCursor",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="sessions_app.session",
                    ),
                ),
                ("turn", models.BigIntegerField()),
                ("basis", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="FileHistory",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="sessions_app.project",
                    ),
                ),
                ("version", models.IntegerField()),
                ("learned_at", models.DateTimeField()),
                ("likely", models.JSONField(default=dict)),
                ("hot", models.JSONField(default=list)),
                ("cursors", models.JSONField(default=dict)),
                ("packed", models.BinaryField()),
            ],
            options={
                "verbose_name_plural": "file histories",
            },
        ),
        migrations.CreateModel(
            name="ModelSummary",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="model_summary",
                        serialize=False,
                        to="sessions_app.session",
                    ),
                ),
                ("assistant_messages", models.IntegerField()),
                ("model", models.CharField(max_length=200)),
                ("title", models.CharField(max_length=200)),
                ("text", models.TextField()),
                ("topic", models.CharField(blank=True, max_length=200)),
                ("outcome", models.TextField(blank=True)),
                ("bullets", models.JSONField(blank=True, default=list)),
                ("tags", models.JSONField(blank=True, default=list)),
            ],
            options={
                "verbose_name_plural": "model summaries",
            },
        ),
        migrations.CreateModel(
            name="Quality",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="quality",
                        serialize=False,
                        to="sessions_app.session",
                    ),
                ),
                ("score", models.FloatField()),
                ("doubt", models.FloatField()),
                ("behaviour", models.JSONField()),
            ],
            options={
                "verbose_name_plural": "quality",
            },
        ),
        migrations.CreateModel(
            name="QualityAnchor",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="quality_anchor",
                        serialize=False,
                        to="sessions_app.session",
                    ),
                ),
                (
                    "label",
                    models.CharField(
                        choices=[
                            ("great", "Great"),
                            ("good", "Good"),
                            ("meh", "Meh"),
                            ("bad", "Bad"),
                            ("frustrated", "Frustrated"),
                        ],
                        max_length=12,
                    ),
                ),
                ("labelled_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="summary",
                        serialize=False,
                        to="sessions_app.session",
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("text", models.TextField()),
                ("goal", models.TextField(blank=True)),
                ("outcome", models.TextField(blank=True)),
                ("files", models.JSONField(blank=True, default=list)),
            ],
            options={
                "verbose_name_plural": "summaries",
            },
        ),
        migrations.CreateModel(
            name="ChunkVector",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BigIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("user", "User"),
                            ("assistant", "Assistant"),
                            ("combined", "Combined"),
                            ("summary", "Summary"),
                        ],
                        max_length=12,
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("uuid", models.CharField(max_length=200)),
                ("vector", models.BinaryField()),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.session"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Instructions",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("files", models.JSONField(default=dict)),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.project"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "instructions",
            },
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
                ("curated", models.BooleanField(default=False)),
                ("key", models.CharField(blank=True, max_length=300)),
                ("command", models.CharField(blank=True, max_length=500)),
                ("branch", models.CharField(blank=True, max_length=200)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memories",
                        to="sessions_app.project",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="replacements",
                        to="learning.memory",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "memories",
                "ordering": ["-score", "id"],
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
                ("proposed", models.BooleanField(default=False)),
                ("backtest", models.JSONField(blank=True, default=dict)),
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="guard", to="learning.memory"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField(db_index=True, default=django.utils.timezone.localdate)),
                ("task", models.CharField(max_length=20)),
                ("model", models.CharField(max_length=200)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("unanswered", "Unanswered"),
                            ("ok", "Ok"),
                            ("refused", "Refused"),
                            ("invalid", "Invalid"),
                            ("failed", "Failed"),
                        ],
                        default="unanswered",
                        max_length=12,
                    ),
                ),
                ("input_tokens", models.IntegerField()),
                ("output_tokens", models.IntegerField()),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.CharField(max_length=200)),
                ("timestamp", models.DateTimeField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("correction", "Correction"),
                            ("preference", "Preference"),
                            ("decision", "Decision"),
                            ("pitfall", "Pitfall"),
                        ],
                        max_length=12,
                    ),
                ),
                ("key", models.CharField(blank=True, max_length=300)),
                ("weight", models.FloatField()),
                ("frustration", models.FloatField(default=0)),
                ("text", models.TextField()),
                ("detail", models.JSONField(blank=True, default=dict)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("vector", models.BinaryField(default=b"")),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.session"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Serving",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sid", models.CharField(db_index=True, max_length=200)),
                ("via", models.CharField(max_length=12)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="servings", to="learning.memory"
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
            name="TouchedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField()),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.session"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField(db_index=True)),
                ("due_at", models.DateTimeField()),
                ("attempts", models.IntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("done_at", models.DateTimeField(blank=True, null=True)),
                ("mailed", models.BooleanField(default=False)),
                ("remedies", models.JSONField(blank=True, default=list)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "constraints": [models.UniqueConstraint(fields=("user", "day"), name="one_digest_a_day")],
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
                ("turn", models.BigIntegerField(default=0, editable=False)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="feedback", to="sessions_app.session"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "feedback",
                "constraints": [
                    models.UniqueConstraint(fields=("session", "uuid", "kind"), name="one_feedback_a_kind")
                ],
            },
        ),
        migrations.CreateModel(
            name="FeedbackLabel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.CharField(max_length=200)),
                ("kinds", models.JSONField(blank=True, default=list)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.session"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("session", "uuid"), name="one_label_a_turn")],
            },
        ),
        migrations.CreateModel(
            name="FileScore",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                (
                    "method",
                    models.CharField(
                        choices=[("ranker", "Ranker"), ("recent", "Recent"), ("transitions", "Transitions")],
                        max_length=12,
                    ),
                ),
                ("steps", models.IntegerField(default=0)),
                ("hit_1", models.IntegerField(default=0)),
                ("hit_3", models.IntegerField(default=0)),
                ("hit_5", models.IntegerField(default=0)),
                ("precision_5", models.FloatField(default=0)),
                ("recall_5", models.FloatField(default=0)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.project"
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.session"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "session", "day", "method"), name="one_score_a_day")
                ],
            },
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
                ("rests_until", models.DateTimeField(blank=True, null=True)),
                ("version", models.CharField(blank=True, max_length=200)),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="sessions_app.project",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="sessions_app.session",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["-priority"], name="due_jobs")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("stage", "session"), name="one_job_a_session"),
                    models.UniqueConstraint(fields=("stage", "project"), name="one_job_a_project"),
                ],
            },
        ),
        migrations.CreateModel(
            name="GuardHit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sid", models.CharField(db_index=True, max_length=200)),
                ("call_id", models.CharField(max_length=200)),
                (
                    "mode",
                    models.CharField(
                        choices=[("off", "Off"), ("warn", "Warn"), ("ask", "Ask"), ("block", "Block")], max_length=8
                    ),
                ),
                ("subject", models.CharField(blank=True, max_length=300)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="hits", to="learning.memory"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("memory", "user", "sid", "call_id"), name="one_hit_a_call")
                ],
            },
        ),
        migrations.CreateModel(
            name="Evidence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uuid", models.CharField(max_length=200)),
                ("quote", models.TextField()),
                ("timestamp", models.DateTimeField()),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.session"
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="evidence", to="learning.memory"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "evidence",
                "constraints": [models.UniqueConstraint(fields=("memory", "session", "uuid"), name="cited_once")],
            },
        ),
        migrations.CreateModel(
            name="ModelReply",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task", models.CharField(max_length=20)),
                ("subject", models.CharField(max_length=64)),
                ("model", models.CharField(max_length=200)),
                ("content", models.JSONField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("quoted", models.ManyToManyField(blank=True, related_name="+", to="sessions_app.session")),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.session"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "model replies",
                "constraints": [models.UniqueConstraint(fields=("session", "task", "subject"), name="bought_once")],
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BigIntegerField()),
                ("weight", models.FloatField()),
                ("role", models.CharField(max_length=12)),
                ("uuid", models.CharField(max_length=200)),
                ("text", models.TextField()),
                ("terms", models.TextField()),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.session"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["id", "session", "weight"], name="passage_weights")],
            },
        ),
        migrations.CreateModel(
            name="SessionVector",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("user", "User"),
                            ("assistant", "Assistant"),
                            ("combined", "Combined"),
                            ("summary", "Summary"),
                        ],
                        max_length=12,
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("vector", learning.models.search.VectorField()),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="sessions_app.session",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("session", "kind"), name="one_vector_a_kind")],
            },
        ),
        migrations.CreateModel(
            name="Work",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("branch", models.CharField(blank=True, max_length=200)),
                ("ended_at", models.DateTimeField()),
                ("facts", models.JSONField()),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.project"
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="work", to="sessions_app.session"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["project", "-ended_at"], name="learning_wo_project_23e921_idx"),
                    models.Index(fields=["project", "branch"], name="learning_wo_project_8360f4_idx"),
                ],
            },
        ),
    ]

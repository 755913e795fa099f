import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("learning", "0001_initial"),
        ("sessions_app", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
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
        migrations.AddField(
            model_name="evidence",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.session"
            ),
        ),
        migrations.AddField(
            model_name="feedback",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="feedback", to="sessions_app.session"
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="project",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="sessions_app.project",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="session",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="sessions_app.session",
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="project",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="memories",
                to="sessions_app.project",
            ),
        ),
        migrations.AddField(
            model_name="guard",
            name="memory",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="guard", to="learning.memory"
            ),
        ),
        migrations.AddField(
            model_name="evidence",
            name="memory",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="evidence", to="learning.memory"
            ),
        ),
        migrations.AddField(
            model_name="serving",
            name="memory",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="servings", to="learning.memory"
            ),
        ),
        migrations.AddField(
            model_name="serving",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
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
        ),
        migrations.AddConstraint(
            model_name="feedback",
            constraint=models.UniqueConstraint(fields=("session", "uuid", "kind"), name="one_feedback_a_kind"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["-priority"], name="due_jobs"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("stage", "session"), name="one_job_a_session"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("stage", "project"), name="one_job_a_project"),
        ),
        migrations.AddConstraint(
            model_name="evidence",
            constraint=models.UniqueConstraint(fields=("memory", "session", "uuid"), name="cited_once"),
        ),
        migrations.AddIndex(
            model_name="work",
            index=models.Index(fields=["project", "-ended_at"], name="learning_wo_project_23e921_idx"),
        ),
        migrations.AddIndex(
            model_name="work",
            index=models.Index(fields=["project", "branch"], name="learning_wo_project_8360f4_idx"),
        ),
    ]

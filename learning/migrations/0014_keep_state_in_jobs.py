from datetime import UTC, datetime

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("learning", "0013_drop_guard_first_pattern")]

    operations = [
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
    ]

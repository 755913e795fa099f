from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("learning", "0015_fill_jobs_and_rename_digest_task")]

    operations = [
        migrations.DeleteModel("Bookmark"),
        migrations.DeleteModel("Checkpoint"),
        migrations.DeleteModel("FeedbackCursor"),
        migrations.RemoveField("filehistory", "cursors"),
        migrations.RemoveConstraint("sessionvector", "one_vector_a_kind"),
        migrations.RemoveField("sessionvector", "kind"),
        migrations.AlterField(
            "sessionvector",
            "session",
            models.OneToOneField(on_delete=models.CASCADE, related_name="+", to="sessions_app.session"),
        ),
    ]

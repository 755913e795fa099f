from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("learning", "0013_clear_derived_wording")]

    operations = [
        migrations.RemoveField(model_name="guard", name="kind"),
        migrations.RemoveField(model_name="guard", name="pattern"),
        migrations.RemoveField(model_name="guard", name="more"),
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
        migrations.RemoveField("storedobservation", "weight"),
        migrations.RemoveField("memory", "branch"),
    ]

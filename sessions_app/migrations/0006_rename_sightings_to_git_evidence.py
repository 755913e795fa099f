import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0005_know_projects_by_clones_and_mappings")]

    operations = [
        migrations.RenameModel(old_name="Sightings", new_name="GitEvidence"),
        migrations.AlterModelOptions(name="gitevidence", options={"verbose_name_plural": "git evidence"}),
        migrations.AlterField(
            model_name="gitevidence",
            name="session",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="git_evidence",
                serialize=False,
                to="sessions_app.session",
            ),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("learning", "0024_offer_rules_files")]

    operations = [
        migrations.AddField("memory", "scope_chosen_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("memory", "former_labels", models.TextField(blank=True)),
    ]

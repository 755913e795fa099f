from django.db import migrations, models

FORMS = [
    ("rule", "Rule"),
    ("order", "Order"),
    ("question", "Question"),
    ("retraction", "Retraction"),
    ("remark", "Remark"),
]


class Migration(migrations.Migration):
    dependencies = [("learning", "0017_clear_derived_wording")]

    operations = [
        migrations.RenameModel("Observation", "StoredObservation"),
        migrations.RemoveField("storedobservation", "weight"),
        migrations.AddField("storedobservation", "form", models.CharField(blank=True, choices=FORMS, max_length=12)),
        migrations.AddField("storedobservation", "prompt_hash", models.CharField(blank=True, max_length=12)),
        migrations.RemoveField("memory", "branch"),
        migrations.AddField("memory", "cause_gone_at", models.DateTimeField(blank=True, null=True)),
    ]

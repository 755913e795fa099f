from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("learning", "0006_keep_what_the_reader_read")]

    # Nullable, or SQLite would rebuild the table and lose the triggers that fill its text index.
    operations = [migrations.AddField("passage", "starts", models.JSONField(blank=True, null=True))]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("learning", "0010_give_models_plain_names")]

    operations = [migrations.AddField(model_name="guard", name="patterns", field=models.JSONField(default=dict))]

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("learning", "0012_fill_guard_patterns")]

    operations = [
        migrations.RemoveField(model_name="guard", name="kind"),
        migrations.RemoveField(model_name="guard", name="pattern"),
        migrations.RemoveField(model_name="guard", name="more"),
    ]

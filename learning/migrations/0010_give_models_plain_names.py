from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("learning", "0009_resume_long_sessions")]

    operations = [
        migrations.RenameModel("ModelCall", "LlmCall"),
        migrations.RenameModel("ModelReply", "LlmReply"),
        migrations.RenameModel("ModelSummary", "LlmSummary"),
        migrations.RenameModel("Enrolment", "LlmPermit"),
        migrations.RenameModel("Extent", "IndexedSize"),
        migrations.AlterModelOptions("LlmReply", {"verbose_name_plural": "LLM replies"}),
        migrations.AlterModelOptions("LlmSummary", {"verbose_name_plural": "LLM summaries"}),
        *(
            migrations.AlterField(
                model,
                "session",
                models.OneToOneField(
                    "sessions_app.session", models.CASCADE, primary_key=True, related_name=related_name, serialize=False
                ),
            )
            for model, related_name in [
                ("LlmSummary", "llm_summary"),
                ("LlmPermit", "llm_permit"),
                ("IndexedSize", "indexed_size"),
            ]
        ),
    ]

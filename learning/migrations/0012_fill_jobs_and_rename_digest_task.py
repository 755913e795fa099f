from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import OuterRef, Subquery

WAVES = [
    ["summary", "search"],
    ["feedback"],
    ["observations"],
    ["memories", "backtests"],
    ["embeddings", "files", "llm memories"],
    ["quality", "llm session"],
]


def order_jobs(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    jobs = apps.get_model("learning", "Job").objects
    for wave, stages in enumerate(WAVES):
        jobs.filter(stage__in=stages).update(wave=wave)
    its_session = apps.get_model("sessions_app", "Session").objects.filter(id=OuterRef("session"))
    jobs.exclude(session=None).update(ended_at=Subquery(its_session.values("ended_at")))


def rename_digest_task(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    schedule = apps.get_model("django_celery_beat", "PeriodicTask").objects
    schedule.filter(task="learning.digest.tasks.send_digests").update(task="learning.tasks.send_digests")


def move_file_cursors(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The other stages' cursors are not moved: without one, a stage reads its session again and derives the same."""
    jobs = apps.get_model("learning", "Job").objects.filter(stage="files")
    for project, cursors in apps.get_model("learning", "FileHistory").objects.values_list("project", "cursors"):
        jobs.filter(project=project).update(state={"event_versions": [], "values": {"cursors": cursors}})


def drop_unused_vectors(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("learning", "SessionVector").objects.exclude(kind="combined").delete()


class Migration(migrations.Migration):
    dependencies = [("learning", "0011_fill_guard_patterns"), ("django_celery_beat", "0018_improve_crontab_helptext")]

    operations = [
        migrations.RunPython(order_jobs, migrations.RunPython.noop),
        migrations.RunPython(rename_digest_task, migrations.RunPython.noop),
        migrations.RunPython(move_file_cursors, migrations.RunPython.noop),
        migrations.RunPython(drop_unused_vectors, migrations.RunPython.noop),
    ]

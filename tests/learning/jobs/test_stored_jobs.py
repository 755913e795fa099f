"""Jobs, cursors, vectors and schedules as release 1.1.0 stored them."""

import pytest
from django.core.management import call_command
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from learning import tasks
from learning.demo.transcript_writer import Transcript
from learning.jobs import queue, saved_state
from learning.jobs.stages import LANES
from learning.models.search import SessionVector
from tests.migrated import go_back_to_old_columns


@pytest.mark.django_db(transaction=True)
def test_what_was_stored_is_carried_over(keep):
    older, newer = keep(*(Transcript(hours_ago=hours).user("Go").reply() for hours in (90, 30)), learn=False)
    apps = go_back_to_old_columns()

    def store(table, **fields):
        apps.get_model("learning", table).objects.create(**fields)

    try:
        for stage, session in (("quality", newer), ("search", older), ("search", newer)):
            store("Job", stage=stage, session_id=session.pk, due_at=timezone.now())
        store("Job", stage="files", project_id=newer.project_id)
        cursors = {str(newer.pk): [7, 1, 1]}
        store("FileHistory", project_id=newer.project_id, version=1, learned_at=timezone.now(), cursors=cursors)
        for kind in ("user", "combined"):
            store("SessionVector", session_id=newer.pk, kind=kind, model=kind, vector=bytes(4))
        every = IntervalSchedule.objects.create(every=60, period="seconds")
        PeriodicTask.objects.create(name="Digests", task="learning.digest.tasks.send_digests", interval=every)
    finally:
        call_command("migrate", verbosity=0)

    order = [(job.stage, job.session) for job in queue.waiting(LANES)]
    assert order == [("search", newer), ("search", older), ("quality", newer)]
    assert saved_state.load("files", newer.project) == {"cursors": cursors}
    assert SessionVector.objects.get().model == "combined"
    assert PeriodicTask.objects.get().task == tasks.send_digests.name

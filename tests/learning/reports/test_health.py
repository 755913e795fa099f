from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.jobs import queue
from learning.models.jobs import Job
from learning.reports import health
from sessions_app.common.errors import UserError
from sessions_app.database import migrating
from sessions_app.models import Heartbeat, Session


def told(user):
    return " ".join(f"{problem.text} {problem.remedy}" for problem in health.problems(user))


def test_a_worker_that_never_started_is_reported_once_there_is_work(keep, user):
    assert "worker" not in told(user)
    keep(Transcript().user("Add a cart"), learn=False)
    assert "No worker has run yet" in told(user)
    Heartbeat.record("import")
    assert "worker" not in told(user)


def test_a_team_is_told_to_start_its_worker_and_beat(user, settings):
    settings.BROKER_URL = "redis://127.0.0.1"
    assert "`toldonce worker` and `toldonce beat`" in told(user)
    Heartbeat.record("worker")
    assert "worker" not in told(user)


@pytest.mark.parametrize("hours", [-24, 24])
def test_a_worker_that_stopped_is_reported_whichever_way_the_clock_went(user, hours):
    Heartbeat.objects.create(name="worker", at=timezone.now() + timedelta(hours=hours))
    assert "No worker has run" in told(user)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL")
def test_an_old_pgvector_is_reported_and_refused_for_a_new_database(user):
    assert "pgvector" not in told(user)
    with connection.cursor() as cursor:
        cursor.execute("UPDATE pg_extension SET extversion = '0.7.4' WHERE extname = 'vector'")
    assert "pgvector 0.7.4, and search needs 0.8 or later" in told(user)
    with pytest.raises(UserError, match="ALTER EXTENSION vector UPDATE"):
        migrating._create_pgvector()


def test_the_llms_jobs_wait_only_while_an_llm_is_on(keep, user, signed_in, settings):
    [session] = keep(Transcript().user("Add a cart"), learn=False)
    Session.objects.update(changed=False)
    queue.request("llm session", [session])
    queue.request("llm memories", [session.project])
    Job.objects.filter(stage="llm memories").update(error="It timed out.")
    assert not health.progress(user) and "failed" not in told(user)
    assert "llm session" not in signed_in.get("/status").text
    settings.LLM_AGENT = "claude"
    assert health.progress(user) == "Learning: 1 step to go." and "1 job failed" in told(user)

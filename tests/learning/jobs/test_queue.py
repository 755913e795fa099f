from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from config.processes.worker import SCHEDULE
from learning import tasks
from learning.demo.transcript_writer import Transcript
from learning.jobs import queue, runner, saved_state
from learning.jobs.catch_up import catch_up
from learning.jobs.stages import STAGES, Wave
from learning.memories.suggest import stage as memories_stage
from learning.models.jobs import Job
from learning.models.quality import Quality
from learning.models.search import Passage
from learning.models.summaries import Summary
from learning.reports import health
from learning.search import stage as search_stage
from learning.summaries import stage
from learning.upkeep.forgetting import forget_session
from learning.upkeep.merging import merge_projects
from sessions_app.models import Project, Session
from tests.learning.jobs.claiming import claim


@pytest.fixture
def session(keep):
    (session,) = keep(Transcript().user("Add a cart").reply(), learn=False)
    queue.notice_changes()
    return session


def test_a_claim_is_one_workers_until_it_expires(session, time_machine):
    stale = claim(stage="summary")
    assert claim(stage="summary") is None
    time_machine.move_to(timezone.now() + timedelta(minutes=16))
    fresh = claim(stage="summary")
    runner.run(stale)
    assert Job.objects.get(id=fresh.pk).holder == fresh.holder


def test_a_change_during_a_run_is_not_lost(session):
    job = claim(stage="summary")
    queue.request("summary", [session])
    runner.run(job)
    assert runner.run(claim(stage="summary")) and claim(stage="summary") is None


@pytest.mark.parametrize("ending", ["success", "retry later"])
@pytest.mark.parametrize("urgent", [True, False])
def test_only_an_urgent_request_during_a_run_skips_the_rest(session, monkeypatch, ending, urgent):
    def run_and_be_asked_again(project):
        queue.request("memories", [project], now=urgent)
        if ending == "retry later":
            raise queue.RetryAt(timezone.now() + timedelta(hours=1))

    monkeypatch.setattr(memories_stage, "run", run_and_be_asked_again)
    queue.request("memories", [session.project])
    runner.run(claim(stage="memories"))
    wait = Job.objects.get(stage="memories").due_at - timezone.now()
    assert round(wait / timedelta(minutes=1)) == (0 if urgent else 60)


def test_every_stage_is_in_a_later_wave_than_those_it_follows():
    assert all(STAGES[name].wave < later.wave for later in STAGES.values() for name in later.after)


def test_live_sessions_go_first(keep):
    sessions = keep(*(Transcript(hours_ago=hours).user("Hi") for hours in (50, 0, 9)), learn=False)
    queue.notice_changes()
    assert [claim(stage="summary").session for _ in sessions] == [sessions[1], sessions[2], sessions[0]]


def test_a_history_is_learned_in_waves_but_a_live_session_at_once(keep):
    old, older, live = keep(*(Transcript(hours_ago=hours).user("Go").reply() for hours in (30, 90, 0.5)), learn=False)
    queue.notice_changes()
    order = []
    while job := claim():
        order.append((job.stage, job.session))
        assert runner.run(job)
    history = [(stage, session) for stage, session in order if session in (old, older)]
    assert history[:4] == [("summary", old), ("search", old), ("summary", older), ("search", older)]
    assert order.index(("embeddings", live)) < order.index(history[0])
    assert order.index(("observations", older)) < order.index(("embeddings", old))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("name", ["summary", "search", "feedback"])
def test_a_job_whose_project_is_merged_meanwhile_runs_again_at_once(keep, name, caplog):
    session, other = keep(*(Transcript(f"/home/dev/{folder}").user("Go").reply() for folder in "ab"), learn=False)
    queue.notice_changes()
    job = claim(stage=name, session=session)
    merge_projects(other.project, Project.objects.get(id=job.session.project_id))
    assert runner.run(job) and not caplog.records and not Job.objects.exclude(holder="", error="").exists()
    assert catch_up() == [] and session.work.get().project == other.project


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("name", ["summary", "search", "feedback"])
@pytest.mark.parametrize("begun", [False, True])
def test_a_job_whose_session_is_forgotten_meanwhile_just_ends(session, name, begun, caplog):
    job = claim(stage=name)
    if begun:
        assert job.session == session
    forget_session(Session.objects.get())
    assert runner.run(job) and not caplog.records
    assert catch_up() == [] and not Summary.objects.exists()


def test_a_fault_that_looks_like_a_merge_is_reported_the_second_time(session, monkeypatch):
    monkeypatch.setattr(stage, "run", lambda _: Project.objects.get(slug="missing"))
    assert [(job.attempts, job.error.partition(":")[0]) for job in catch_up()] == [(2, "DoesNotExist")]


@pytest.mark.parametrize("change", ["nothing", "code", "model", "parser"])
def test_a_stage_carries_on_only_if_the_same_code_reads_the_same_events(session, monkeypatch, change):
    catch_up()
    job = Job.objects.filter(stage="observations")
    code, model = job.get().version.split(maxsplit=1)
    job.update(version={"code": f"0 {model}", "model": f"{code} another"}.get(change, f"{code} {model}"))
    if change == "parser":
        Session.objects.update(parser_version=session.parser_version + 1)
    found = []
    monkeypatch.setattr(
        f"{STAGES['observations'].module}.run", lambda one: found.append(saved_state.load("observations", one))
    )
    queue.request("observations", [session])
    catch_up()
    assert [bool(state) for state in found] == [change == "nothing"]


def test_setup_can_leave_the_last_wave_to_the_server(keep):
    keep(Transcript(hours_ago=30).user("Go").reply(), learn=False)
    assert catch_up(until=Wave.MEMORIES) == []
    assert set(Job.objects.exclude(due_at=None).values_list("stage", flat=True)) == {"embeddings", "quality", "files"}


def test_a_job_that_always_fails_backs_off_is_reported_and_holds_up_nothing(
    session, keep, user, command, monkeypatch, time_machine
):
    working = stage.run
    monkeypatch.setattr(stage, "run", lambda one: 1 / 0 if one == session else working(one))
    waits = []
    for _ in range(4):
        job = claim(stage="summary")
        assert not runner.run(job) and claim(stage="summary") is None
        job.refresh_from_db()
        waits.append(round((job.due_at - timezone.now()).total_seconds(), -1))
        time_machine.move_to(job.due_at)
    assert waits == [10, 20, 40, 80]
    (other,) = keep(Transcript().user("Add tax"), learn=False)
    with pytest.raises(CommandError, match="ZeroDivisionError"):
        command("learn")
    assert Summary.objects.get().session == other
    assert any("ZeroDivisionError" in problem.text for problem in health.problems(user))
    monkeypatch.setattr(stage, "run", working)
    assert catch_up() == [] and not health.failed_jobs(user)


def test_newer_code_derives_again(session, monkeypatch):
    catch_up()
    Summary.objects.update(title="stale")
    catch_up()
    assert Summary.objects.get().title == "stale"
    monkeypatch.setattr(stage, "VERSION", stage.VERSION + 1)
    catch_up()
    assert Summary.objects.get().title == "Add a cart"


def test_session_end_asks_for_the_project_pass_at_most_hourly(session, api):
    catch_up()
    api.send("hooks", {"hook_event_name": "SessionEnd", "session_id": session.sid})
    assert Job.objects.get(stage="memories").due_at > timezone.now() + timedelta(minutes=55)
    session.refresh_from_db()
    assert session.closed_at


def test_newer_code_indexes_again_although_the_text_is_the_same(session, monkeypatch):
    catch_up()
    Passage.objects.update(terms="stale")
    monkeypatch.setattr(search_stage, "VERSION", search_stage.VERSION + 1)
    catch_up()
    assert Passage.objects.filter(terms__contains="cart").exists()


def test_a_new_stage_that_follows_another_is_run_on_history(session):
    catch_up()
    Job.objects.filter(stage="quality").delete()
    Quality.objects.all().delete()
    catch_up()
    assert Quality.objects.get().session == session


def test_a_stage_of_another_release_is_passed_over(session, user, command):
    Job.objects.create(stage="astrology", session=session, due_at=timezone.now(), error="It failed there.")
    assert "Everything is learned" in command("learn", "--rebuild")
    assert not health.backlog(user) and not health.failed_jobs(user)


def test_every_name_in_the_schedule_leads_to_a_task():
    ours = (tasks.dispatch, tasks.rescan, tasks.prepare, tasks.send_digests)
    assert {name for name, _ in SCHEDULE.values()} == {task.name for task in ours}


def test_a_restarted_container_frees_the_claims_of_its_last_run(session, monkeypatch):
    claim(stage="summary")
    queue.release_dead()
    assert claim(stage="summary") is None
    monkeypatch.setattr(queue, "_PROCESS", "another-run-with-the-same-process-id")
    queue.release_dead()
    assert claim(stage="summary")

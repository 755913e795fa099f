"""The clock was a day fast, and is set right."""

from datetime import timedelta

import pytest
from django.utils import timezone

from learning import tasks
from learning.demo.transcript_writer import Transcript
from learning.jobs import queue, runner
from learning.jobs.catch_up import catch_up
from learning.jobs.stages import LANES
from learning.models.jobs import Job
from learning.summaries import stage
from learning.upkeep import worker_duties
from learning.upkeep.clock import clamp_future_dates
from sessions_app.accounts.sign_in import TRIES_PER_USER
from sessions_app.models import Device, Heartbeat
from tests.learning.jobs.claiming import claim

DAY = timedelta(days=1)


@pytest.fixture
def session(keep):
    return keep(Transcript().user("Add a cart").reply(), learn=False)[0]


@pytest.fixture
def set_back(session, time_machine, monkeypatch):
    """Starts with a fast clock. Calling it sets the clock right, has the worker look for work, and lets time pass."""
    time_machine.move_to(timezone.now() + DAY)
    Heartbeat.record("worker")
    queue.notice_changes()
    monkeypatch.setattr(worker_duties, "_last_heartbeat", float("-inf"))
    monkeypatch.setattr(tasks.work, "apply_async", lambda *_, **__: None)

    def set_back(then=timedelta(0)):
        time_machine.shift(-DAY)
        tasks.dispatch()
        time_machine.shift(then)

    return set_back


def test_a_job_that_was_asked_for_runs_at_once(set_back):
    set_back()
    assert claim(stage="summary")


def test_a_lease_holds_for_its_length_and_no_longer(set_back, time_machine):
    claim(stage="summary")
    set_back()
    assert not claim(stage="summary")
    time_machine.shift(queue.LEASE + timedelta(seconds=1))
    assert claim(stage="summary")


def test_a_back_off_keeps_its_length(set_back, monkeypatch):
    monkeypatch.setattr(stage, "run", lambda _: 1 / 0)
    runner.run(claim(stage="summary"))
    set_back(then=queue.FIRST_RETRY)
    assert claim(stage="summary")


def test_a_rest_keeps_its_length(set_back, session):
    catch_up()
    set_back(then=timedelta(hours=1))
    queue.request("memories", [session.project])
    assert queue.waiting(LANES).filter(stage="memories").exists()


def test_with_a_sound_clock_no_wait_changes(session, monkeypatch):
    catch_up()
    monkeypatch.setattr(stage, "run", lambda _: 1 / 0)
    queue.request("memories", [session.project])
    queue.request("summary", [session])
    runner.run(claim(stage="summary"))
    before = list(Job.objects.order_by("id").values())
    clamp_future_dates()
    assert list(Job.objects.order_by("id").values()) == before


def test_uploads_go_on_and_the_device_is_heard(set_back, api, settings, time_machine):
    def upload(name, size):
        events = [{"role": "user", "timestamp": "2026-01-01T00:00:00Z", "content_text": str(n)} for n in range(size)]
        body = {"id": name, "provider": "other", "project": "shop", "started_at": "2026-01-01T00:00:00Z"}
        return api.send("ingest", body | {"events": events})

    settings.EVENTS_PER_MINUTE, settings.EVENTS_BURST = 60, 10
    assert upload("first", 40).status_code == 200
    set_back()
    assert 0 < int(upload("second", 1)["Retry-After"]) <= 30
    time_machine.shift(31)
    assert upload("second", 1).status_code == 200
    assert Device.objects.get().last_heard_at <= timezone.now()


def test_a_lockout_lasts_its_quarter_of_an_hour(set_back, client, other_user, time_machine):
    def attempt(password):
        return client.post("/sign-in", {"username": "sam", "password": password}).status_code

    for _ in range(TRIES_PER_USER):
        attempt("wrong")
    set_back()
    assert attempt("a long enough password") == 429
    time_machine.shift(timedelta(minutes=16))
    assert attempt("a long enough password") == 302

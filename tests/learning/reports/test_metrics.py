from datetime import UTC, date, datetime

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext

from learning.demo.transcript_writer import Transcript
from learning.models.feedback import Feedback
from learning.models.llm import LlmCall
from learning.models.quality import Quality
from learning.prediction import stage
from learning.reports.metrics import metrics


@pytest.fixture(autouse=True)
def wednesday_noon():
    with time_machine.travel(datetime(2030, 3, 27, 12, tzinfo=UTC)):
        yield


@pytest.fixture
def work(keep, user):
    def work(days_ago, owner=user, **options):
        transcript = Transcript(hours_ago=24 * days_ago, **options).user("Fix it").edit("a.py").edit("b.py")
        [session] = keep(transcript.user("No").edit("a.py"), owner=owner, learn=False)
        stage.run(session.project)
        return session

    return work


def test_with_no_history_there_is_nothing_to_draw(api):
    assert api.read("metrics") == {"by": "day", "periods": [], "total": None, "repeats": [], "backlog": 0}


def test_days_run_without_gaps_to_the_last_work(work, user, api):
    session, _ = work(5), work(3)
    Feedback.objects.create(session=session, uuid="u", kind="correction", timestamp=session.ended_at, confidence=1)
    Quality.objects.create(session=session, score=0.25, doubt=0, behaviour={})
    LlmCall.objects.create(owner=user, day=date(2030, 3, 23), input_tokens=70, output_tokens=7)
    answer = api.read("metrics")
    shown = ("start", "sessions", "output_tokens", "correction_rate", "quality", "model_tokens")
    assert [tuple(day[name] for name in shown) for day in answer["periods"]] == [
        ("2030-03-22", 1, 30, 0.5, 0.25, 0),
        ("2030-03-23", 0, 0, None, None, 77),
        ("2030-03-24", 1, 30, 0, None, 0),
    ]
    first, empty, last = answer["periods"]
    assert (first["files"]["recent"]["hit_5"], last["files"]["transitions"]["hit_1"]) == (0.5, 1)
    assert (empty["files"], empty["files_rolling"]["steps"], last["files_rolling"]["steps"]) == (None, 2, 4)
    assert (answer["total"]["correction_rate"], answer["backlog"], len(answer["repeats"])) == (0.25, 2, 1)


def test_a_long_history_goes_by_week_and_a_session_dated_ahead_counts_today(work, user):
    for days_ago in (1000, 8, 2, 1, -900):
        work(days_ago)
    found = metrics(user)
    assert (found.by, len(found.periods), found.total.sessions) == ("week", 52, 4)
    assert [(week.start.day, week.sessions) for week in found.periods[-2:]] == [(18, 1), (25, 3)]
    assert len(metrics(user, by="day").periods) == 60


def test_only_what_the_user_may_see_counts(work, api, other_user):
    work(1), work(1, cwd="/home/dev/blog")
    theirs = work(1, owner=other_user, cwd="/home/sam/secret").project
    assert api.read("metrics")["total"]["files"]["steps"] == 4
    assert api.read("metrics", project="blog")["total"]["sessions"] == 1
    assert api.get("/api/agents/metrics", {"project": theirs.slug}).status_code == 404
    assert api.get("/api/agents/metrics", {"by": "year"}).status_code == 400


def test_queries_stay_flat(work, user):
    counts = []
    for more in ([1], [2, 30, 90]):
        for days_ago in more:
            work(days_ago, cwd=f"/home/dev/{days_ago}")
        with CaptureQueriesContext(connection) as captured:
            metrics(user)
        counts.append(len(captured))
    assert counts[0] == counts[1]

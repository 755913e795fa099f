"""One wrong timestamp changes nothing else."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from sessions_app.ingest import uploads
from sessions_app.ingest.scanner import scan
from sessions_app.models import Event, Session
from tests.sessions_app.transcripts.writers import Codex, Gemini

WRONG = ["0001-01-01T00:00:00Z", "1980-01-01T00:00:00Z", "2999-01-01T00:00:00Z", "9999-12-31T23:59:59Z"]


def is_30_hours_old(session):
    return all(
        29.9 < (timezone.now() - when) / timedelta(hours=1) < 30.1 for when in (session.started_at, session.ended_at)
    )


@pytest.mark.parametrize("stamp", WRONG)
def test_a_wrong_stamp_moves_no_agents_session(user, home, stamp):
    for make in (Transcript, Codex, Gemini):
        transcript = make().user("One").reply().user("Two").reply()
        dated = [record for record in transcript.records if "timestamp" in record]
        dated[0]["timestamp"] = dated[-1]["timestamp"] = stamp
        transcript.save(home)
    scan(user, [home])
    assert [is_30_hours_old(session) for session in Session.objects.all()] == [True] * 3


@pytest.mark.parametrize("stamp", WRONG)
def test_a_wrong_stamp_moves_no_session_sent_as_json(api, stamp):
    stamps = (stamp, (timezone.now() - timedelta(hours=30)).isoformat(), stamp)
    events = [{"role": "user", "timestamp": one, "content_text": f"Turn {n}"} for n, one in enumerate(stamps)]
    for name, some in (("s1", events), ("s2", events[:1]), ("s3", [])):
        assert api.send("ingest", {"id": name, "provider": "x", "started_at": stamp, "events": some}).status_code == 200
    assert is_30_hours_old(Session.objects.get(sid="s1"))
    assert {session.ended_at.date() for session in Session.objects.exclude(sid="s1")} == {timezone.now().date()}

    Event.objects.filter(text="Turn 2").update(timestamp=datetime(2999, 1, 1, tzinfo=UTC))  # as 1.0.0 stored it
    uploads.reread(Session.objects.get(sid="s1"))
    assert Event.objects.get(text="Turn 2").timestamp < timezone.now()


def test_a_clock_that_runs_fast_means_now(keep):
    (session,) = keep(Transcript(hours_ago=-0.05).user("Hi").reply(), learn=False)
    assert timedelta(0) <= timezone.now() - session.ended_at < timedelta(minutes=2)

"""A page that shows only part of something says so."""

import re
from html import unescape

from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.models.jobs import Job


def test_metrics_name_their_days_and_lead_to_earlier_ones(signed_in, keep):
    keep(*(Transcript(hours_ago=24 * days).user("Go").reply() for days in (2, 30, 100)), learn=False)
    latest = signed_in.get("/metrics", {"by": "day", "until": "never"}).text
    assert "60 days from" in latest and "With 2 turns typed" in latest
    earlier = signed_in.get("/metrics" + unescape(re.search(r'href="([^"]+)">Show earlier days', latest)[1])).text
    assert "1 day from" in earlier and "Back to the latest" in earlier and "Show earlier" not in earlier


def test_status_and_a_project_count_what_they_leave_out(no_embedder, signed_in, keep, monkeypatch):
    monkeypatch.setattr("learning.views.status.SHOWN", 2)
    sessions = keep(*(Transcript().user("Go") for _ in range(7)))
    Job.objects.filter(session__in=sessions[:3], stage="summary").update(error="No", due_at=timezone.now())
    assert "the next 2 to be tried, of 3" in signed_in.get("/status").text
    assert ">All 7<" in signed_in.get("/projects/shop").text

"""Unfinished work, for the dashboard and the digest."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from django.utils import timezone

from learning.models.summaries import Work
from learning.serving.briefing.history import drop_settled_facts, load_work
from learning.serving.briefing.lines import loose_ends
from learning.serving.briefing.start import GitNow
from sessions_app.models import User


@dataclass
class Unfinished:
    work: Work
    lines: list[str]


def unfinished_work(user: User, since: datetime | None = None) -> list[Unfinished]:
    """The user's own, newest first, from their latest 200 pieces of work."""
    rows = Work.objects.filter(project__owner=user).order_by("-ended_at")
    rows = (rows.filter(ended_at__gte=since) if since else rows)[:200]
    work, now = {one.pk: one for one in rows.select_related("session", "project")}, timezone.now()
    works = sorted((s for s in load_work(rows, now) if s.id in work), key=lambda s: work[s.id].project_id)
    found = [
        Unfinished(work[stint.id], lines)
        for _, together in groupby(works, key=lambda stint: work[stint.id].project_id)
        for stint in drop_settled_facts(together, GitNow())
        # Edits alone prove little without git: many people commit by hand.
        if (lines := loose_ends(stint.facts, clean=True)) and not stint.running
    ]
    return sorted(found, key=lambda one: one.work.ended_at, reverse=True)

"""Unfinished work, for the dashboard and the digest."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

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
    """Returns what is unfinished among the user's latest 200 pieces of work, newest first."""
    rows = Work.objects.filter(project__owner=user).order_by("-ended_at")
    rows = (rows.filter(ended_at__gte=since) if since else rows)[:200]
    stored = {row.pk: row for row in rows.select_related("session", "project")}
    by_project = defaultdict(list)
    for work in load_work(rows, timezone.now()):
        if work.id in stored:  # it may have been written between the two queries
            by_project[stored[work.id].project_id].append(work)
    found = []
    for works in by_project.values():
        for work in drop_settled_facts(works, GitNow()):
            # Edits alone prove little without git: many people commit by hand.
            lines = loose_ends(work.facts, clean=True)
            if lines and not work.running:
                found.append(Unfinished(stored[work.id], lines))
    return sorted(found, key=lambda one: one.work.ended_at, reverse=True)

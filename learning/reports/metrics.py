"""Figures over time, ready to be drawn. A session counts on the day it began, in the current time zone."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from statistics import fmean
from typing import Any, Literal

from django.db.models import Count
from django.utils import timezone

from learning.llm.spend import DaySpend, spend_by_day
from learning.memories.effectiveness import Week, counted_sessions, repeats_by_week
from learning.models.feedback import Feedback
from learning.models.prediction import FileScore
from learning.prediction.accuracy import SUMS, Accuracy, accuracy_of
from learning.reports.health import backlog
from sessions_app.models import Project, User

By = Literal["day", "week"]
DAYS = 60  # the most that are shown
WEEKS = 52
_ALL_DAYS = 36_500  # longer than any history
ROLLING = timedelta(weeks=4)


@dataclass(frozen=True)
class Period:
    """The figures of a day or a week. A rate is None where there is no data, which a chart draws as a gap."""

    start: date
    sessions: int
    turns: int
    input_tokens: int
    output_tokens: int
    corrections: int
    correction_rate: float | None  # of typed turns
    quality: float | None  # the mean score
    files: Accuracy | None
    files_rolling: Accuracy | None  # over the four weeks that end with this period
    model_requests: int  # spend is the user's, in all of their projects
    model_tokens: int


@dataclass(frozen=True)
class Metrics:
    by: By
    periods: list[Period]  # oldest first, none skipped; weeks start on Monday
    total: Period | None  # of those periods
    repeats: list[Week]  # always by week
    backlog: int
    earlier: date | None  # the last day of work before the first period, if there is one


def metrics(user: User, project: Project | None = None, by: By | None = None, until: date | None = None) -> Metrics:
    """Return the figures up to the last day of work on or before `until`, however long ago that was.

    Without `by`, a long history goes by week and a short one by day.
    """
    sessions = counted_sessions(user, project)
    feedback = Feedback.objects.filter(session__in=sessions, kind=Feedback.Kind.CORRECTION)
    corrections = dict(feedback.values_list("session").annotate(Count("id")).order_by())
    days: dict[date, _Day] = defaultdict(_Day)
    scores = defaultdict(list)
    for sums in FileScore.objects.filter(session__in=sessions).values("session", "method").annotate(**SUMS):
        scores[sums["session"]].append(dict(sums))
    for row in sessions.values("id", "started_at", "user_messages", "input_tokens", "output_tokens", "quality__score"):
        started_on = days[timezone.localdate(row["started_at"])]
        started_on.sessions.append({**row, "corrections": corrections.get(row["id"], 0)})
        started_on.scores += scores[row["id"]]
    for spend in spend_by_day(user, _ALL_DAYS):
        days[spend.day].spend.append(spend)

    # A transcript with a wrong clock must not push everything else off the chart.
    last_day = min(until or date.max, timezone.localdate() + timedelta(days=1))
    known = [day for day in days if day <= last_day]
    by = by or ("week" if known and (max(known) - min(known)).days >= DAYS else "day")
    length = timedelta(days=7 if by == "week" else 1)
    starts = period_starts(known, by)
    periods = [_period(days, start, start + length) for start in starts]
    total = _period(days, starts[0], starts[-1] + length) if starts else None
    return Metrics(by, periods, total, repeats_by_week(user, project, WEEKS), backlog(user), day_before(known, starts))


@dataclass
class _Day:
    sessions: list[dict[str, Any]] = field(default_factory=list)
    scores: list[dict[str, Any]] = field(default_factory=list)  # of next-file prediction
    spend: list[DaySpend] = field(default_factory=list)


def period_starts(days: list[date], by: By) -> list[date]:
    """Return the first day of each period shown, up to the period that holds the last of `days`."""
    if not days:
        return []
    last = max(days) - timedelta(days=max(days).weekday() if by == "week" else 0)
    length, most = (7, WEEKS) if by == "week" else (1, DAYS)
    count = min(most, math.ceil((last - min(days)).days / length) + 1)
    return [last - timedelta(days=length * back) for back in reversed(range(count))]


def day_before(days: list[date], starts: list[date]) -> date | None:
    """Return the last of `days` before the first period, if there is one."""
    return max((day for day in days if day < starts[0]), default=None)


def _period(days: dict[date, _Day], start: date, end: date) -> Period:
    within = [found for day, found in days.items() if start <= day < end]
    sessions = [row for day in within for row in day.sessions]
    spend = [row for day in within for row in day.spend]
    turns = sum(row["user_messages"] for row in sessions)
    corrections = sum(row["corrections"] for row in sessions)
    scores = [row["quality__score"] for row in sessions if row["quality__score"] is not None]
    return Period(
        start=start,
        sessions=len(sessions),
        turns=turns,
        input_tokens=sum(row["input_tokens"] for row in sessions),
        output_tokens=sum(row["output_tokens"] for row in sessions),
        corrections=corrections,
        correction_rate=corrections / turns if turns else None,
        quality=fmean(scores) if scores else None,
        files=accuracy_of(row for day in within for row in day.scores),
        files_rolling=accuracy_of(
            row for day, found in days.items() if timedelta(0) < end - day <= ROLLING for row in found.scores
        ),
        model_requests=sum(row.requests for row in spend),
        model_tokens=sum(row.tokens for row in spend),
    )

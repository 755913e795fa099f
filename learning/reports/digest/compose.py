"""Gathering one user's digest. Every string in it is plain text, most of it from transcripts."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from django.db.models import Count, Max, Q
from django.utils import timezone

from learning.memories.audit.breaks import audit
from learning.memories.memory_lists import for_review
from learning.models.guards import Guard, GuardHit
from learning.models.memories import Memory
from learning.reports.health import Problem, problems
from learning.serving.briefing.unfinished import unfinished_work
from learning.summaries.current import title_of, with_summary
from learning.text.formatting import counted, one_line
from sessions_app.common.errors import UserError
from sessions_app.common.guards.record import ALLOWED
from sessions_app.models import Project, Session, User

DAY = timedelta(hours=24)
WEEK = timedelta(days=7)  # no daily digest reaches further back
CLOCK_SKEW = timedelta(minutes=15)  # a session dated further ahead is in a later digest
FIRST_DAY = date(2000, 1, 1)  # before any transcript; the year 1 would overflow on its way to UTC
MAX_PROJECTS = 8
MAX_SESSIONS = 6  # of each project
MAX_MEMORIES = 3
_VERBS = {Guard.Mode.WARN: "Warned", Guard.Mode.ASK: "Asked", Guard.Mode.BLOCK: "Blocked", ALLOWED: "Allowed"}


@dataclass(frozen=True)
class LastIds:
    """The ids of the last session and the last guard hit that had arrived from a user's machines at some moment."""

    session: int
    hit: int

    @classmethod
    def of(cls, user: User) -> "LastIds":
        stored = (Session.objects.filter(owner=user), GuardHit.objects.filter(user=user))
        return cls(*(rows.aggregate(last=Max("id"))["last"] or 0 for rows in stored))


@dataclass(frozen=True)
class SessionNote:
    sid: str
    title: str
    text: str
    branch: str
    ended_at: datetime


@dataclass(frozen=True)
class LooseEnd:
    """Work that was left unfinished on a branch."""

    sid: str
    branch: str
    lines: list[str]


@dataclass
class ProjectDay:
    slug: str
    session_count: int = 0
    sessions: list[SessionNote] = field(default_factory=list)  # the longest, in order of time
    unfinished: list[LooseEnd] = field(default_factory=list)
    broken: str = ""  # a line on the rules that its sessions broke

    @property
    def sessions_left_out(self) -> int:
        return self.session_count - len(self.sessions)


@dataclass(frozen=True)
class Suggestion:
    id: int
    text: str
    project: str  # empty for everywhere


@dataclass(frozen=True)
class Firing:
    """The hits of one guard in one mode."""

    memory_id: int
    text: str
    verb: str
    count: int
    example: str


@dataclass(frozen=True)
class Digest:
    """What a user's digest says. Its times are in the user's zone."""

    since: datetime
    until: datetime
    session_count: int
    projects: list[ProjectDay]  # the busiest first
    projects_left_out: int
    waiting_count: int
    new_count: int  # of those waiting
    waiting: list[Suggestion]
    firings: list[Firing]
    problems: list[Problem]

    @property
    def has_news(self) -> bool:
        return bool(self.session_count or self.new_count or self.firings)

    @property
    def headline(self) -> str:
        unfinished = sum(len(project.unfinished) for project in self.projects)
        hits = sum(firing.count for firing in self.firings)
        counts = (
            (self.session_count, counted(self.session_count, "session")),
            (unfinished, f"{unfinished} unfinished"),
            (self.waiting_count, f"{counted(self.waiting_count, 'memory', 'memories')} to review"),
            (hits, counted(hits, "guard hit")),
            (len(self.problems), counted(len(self.problems), "problem")),
        )
        return ", ".join(words for count, words in counts if count)


def compose(user: User, now: datetime, since: datetime | None = None, covered: LastIds | None = None) -> Digest | None:
    """Return the digest of the user's own work since `since`, by default the last 24 hours.

    `covered` is what had arrived by the previous digest. Work of the last week that has arrived since is included,
    as from a laptop that was offline.
    Return None if nothing is new or broken.
    """
    since = since or now - DAY
    late_sessions = Q(id__gt=covered.session, ended_at__gte=now - WEEK) if covered else Q()
    late_hits = Q(id__gt=covered.hit, at__gte=now - WEEK) if covered else Q()
    projects = _projects(user, since, now, late_sessions)
    waiting = for_review(user, status=Memory.Status.SUGGESTED)
    new = waiting.filter(created_at__range=(since, now))
    new_count = new.count()
    digest = Digest(
        since=since.astimezone(user.zone),
        until=now.astimezone(user.zone),
        session_count=sum(project.session_count for project in projects),
        projects=projects[:MAX_PROJECTS],
        projects_left_out=len(projects[MAX_PROJECTS:]),
        waiting_count=waiting.count(),
        new_count=new_count,
        waiting=[
            Suggestion(memory.pk, one_line(memory.text, 240), memory.project.slug if memory.project else "")
            for memory in (new if new_count else waiting)[:MAX_MEMORIES]
        ],
        firings=_firings(user, since, now, late_hits),
        problems=[problem for problem in problems(user) if problem.in_digest],
    )
    broken = digest.problems and Session.objects.filter(owner=user).exists()
    return digest if digest.has_news or broken else None


def start_of(day: date, user: User) -> datetime:
    """Return the midnight at which one of the user's days began. Raise UserError for a day that is yet to come."""
    if day > timezone.localdate(timezone=user.zone):
        raise UserError(f"{day} is in the future.")
    return datetime.combine(max(day, FIRST_DAY), time.min, user.zone)


def _projects(user: User, since: datetime, now: datetime, late: Q) -> list[ProjectDay]:
    projects: dict[str, ProjectDay] = {}
    worked_on: dict[str, Project] = {}
    own = Session.objects.filter(owner=user, headless=False).with_content()
    recent = own.filter(Q(ended_at__gte=since) | late, started_at__lte=now + CLOCK_SKEW)
    sessions = list(with_summary(recent).select_related("project", "summary").order_by("-tool_calls", "id"))
    for session in sessions:
        project = projects.setdefault(session.project.slug, ProjectDay(session.project.slug))
        worked_on[project.slug] = session.project
        project.session_count += 1
        if len(project.sessions) < MAX_SESSIONS:
            project.sessions.append(_note(session, user.zone))
            project.sessions.sort(key=lambda note: note.ended_at)
    for found in unfinished_work(user, since=min(since, now - WEEK)):
        session = found.work.session
        is_new = found.work.ended_at >= since or session.ended_at < since  # in the second case, it arrived late
        if is_new and session in sessions and found.work.project.slug in projects:
            lines = [one_line(line, 300) for line in found.lines]
            loose_end = LooseEnd(session.sid, one_line(found.work.branch), lines)
            projects[found.work.project.slug].unfinished.append(loose_end)
    busiest_first = sorted(projects.values(), key=lambda project: -project.session_count)
    for project in busiest_first[:MAX_PROJECTS]:  # each costs a replay, so only those that are shown
        project.broken = _broken_rules(user, worked_on[project.slug], since)
    return busiest_first


def _broken_rules(user: User, project: Project, since: datetime) -> str:
    """Return a line such as "2 rules were broken, most often (5 times): Never commit on main.", or nothing."""
    broken = [rule for rule in audit(user, project, since) if rule.breaks]
    if not broken:
        return ""
    times = f"{len(broken[0].breaks)} times" if broken[0].breaks[1:] else "once"
    lead = f"{len(broken)} rules were broken, most often" if broken[1:] else "A rule was broken"
    return f"{lead} ({times}): {one_line(broken[0].memory.text, 160)}"


def _note(session: Any, zone: tzinfo) -> SessionNote:
    """Return the note on a session, which must have been loaded through `with_summary`."""
    title = title_of(session)
    text = session.summary_text or ""
    goal = session.summary.goal if hasattr(session, "summary") else ""
    if goal.lower().startswith(title.rstrip("…").lower()):  # the request is the title already
        text = text.removeprefix(f"Asked: “{goal}”")
    ended_at = session.ended_at.astimezone(zone)
    return SessionNote(session.sid, one_line(title, 120), one_line(text, 450), one_line(session.git_branch), ended_at)


def _firings(user: User, since: datetime, now: datetime, late: Q) -> list[Firing]:
    hits = GuardHit.objects.filter(user=user, memory__in=Memory.objects.visible_to(user))
    hits = hits.filter(Q(at__gte=since) | late, at__lte=now)
    rows = hits.values_list("memory", "memory__text", "mode").annotate(count=Count("id"), example=Max("subject"))
    return [
        Firing(memory, one_line(text, 240), _VERBS.get(mode, "Matched"), count, one_line(example, 120))
        for memory, text, mode, count, example in rows.order_by("-count", "memory")
    ]

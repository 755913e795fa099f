"""How often each of a project's rules was broken."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.guards.past_calls import NEVER_RAN, PastTrip, trips_of
from learning.guards.records import record_of
from learning.memories import curation
from learning.models.audit import InstructionFile
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.formatting import counted, day, monday_of
from sessions_app.common.errors import UserError
from sessions_app.models import Project, Session, User

WEEK = timedelta(days=7)
MAX_WEEKS = 26
Status = Memory.Status


@dataclass(frozen=True)
class AuditedRule:
    project: Project  # in whose sessions it was counted
    memory: Memory
    guard: Guard | None
    written_at: datetime | None  # None: before any session
    breaks: list[PastTrip]  # newest first

    @property
    def source(self) -> str:
        """Such as "CLAUDE.md:11", or for a rule of Toldonce's own, "Toldonce"."""
        return f"{self.memory.written_in}:{self.memory.line}" if self.memory.line else "Toldonce"

    @property
    def is_enforced(self) -> bool:
        return self.memory.status == Status.ACTIVE and bool(self.guard and self.guard.mode != Guard.Mode.OFF)

    @property
    def sessions(self) -> int:
        return len({one.session for one in self.breaks})

    @property
    def verdict(self) -> str:
        """Such as "broken 50 times in 14 sessions, 3 last week"."""
        if not self.breaks:
            return f"not broken since it was written on {day(self.written_at)}" if self.written_at else "never broken"
        often = f"{len(self.breaks):,} times in {counted(self.sessions, 'session')}" if self.breaks[1:] else "once"
        lately = sum(one.timestamp > timezone.now() - WEEK for one in self.breaks)
        return f"broken {often}" + (f", {lately:,} last week" if lately else "")


def audit(user: User, project: Project, since: datetime | None = None) -> list[AuditedRule]:
    """Returns the project's rules with their breaks in the user's own sessions, the most broken first."""
    in_files = Q(owner=user, project=project, status=Status.WRITTEN, line__isnull=False)
    active = Q(id__in=Memory.objects.active_for(user, project))
    memories = list(
        Memory.objects.filter(in_files | active).select_related("guard").order_by("written_in", "line", "id")
    )
    sessions = Session.objects.filter(owner=user, project=project)
    if since:
        sessions = sessions.filter(ended_at__gte=since)
    guarded = [memory for memory in memories if hasattr(memory, "guard")]
    trips = dict(zip(guarded, trips_of([record_of(memory.guard) for memory in guarded], sessions), strict=True))
    files = InstructionFile.objects.filter(project__in={memory.project_id for memory in memories})
    dates = {(file.project_id, file.name): file.dates for file in files}
    rules = []
    for memory in memories:
        written_at = _written_at(memory, dates.get((memory.project_id or 0, memory.written_in), []))
        starts = [start for start in (written_at, since) if start]
        ran = [trip for trip in trips.get(memory, []) if trip.outcome not in NEVER_RAN]
        breaks = [trip for trip in ran if all(trip.timestamp >= start for start in starts)]
        rules.append(AuditedRule(project, memory, getattr(memory, "guard", None), written_at, breaks))
    return sorted(rules, key=lambda rule: (not rule.guard, -len(rule.breaks)))


def most_broken(user: User, projects: Iterable[Project]) -> list[AuditedRule]:
    """Returns the rules that were broken in any of the projects, the most broken first."""
    broken = [rule for project in projects for rule in audit(user, project) if rule.breaks]
    return sorted(broken, key=lambda rule: -len(rule.breaks))


def breaks_by_week(rules: list[AuditedRule]) -> dict[date, int]:
    """Returns the number of breaks by each week's Monday, for the weeks up to the last break."""
    counts = Counter(monday_of(one.timestamp) for rule in rules for one in rule.breaks)
    if not counts:
        return {}
    weeks = min(max((max(counts) - min(counts)) // WEEK + 1, 8), MAX_WEEKS)
    mondays = [max(counts) - WEEK * back for back in reversed(range(weeks))]
    return {monday: counts[monday] for monday in mondays}


def enforce(memory: Memory, mode: str = Guard.Mode.BLOCK) -> Guard:
    """Makes the memory a rule, and turns its guard on. Callers make sure that a person is asking."""
    if not hasattr(memory, "guard"):
        raise UserError(f"{memory.label} has no guard to enforce it with.")
    guard = set_guard(memory, Description.of(memory.guard), mode)
    curation.approve(memory)
    return guard


def remarks(project: Project) -> list[str]:
    """Returns a sentence on each enforced rule whose line is gone, and on each line that leads to a pitfall."""
    gone = project.memories.filter(status=Status.RETIRED, line=None, activated_at__isnull=False).exclude(line_text="")
    pitfalls = project.memories.filter(status__in=(Status.ACTIVE, Status.SUGGESTED)).exclude(comes_from="")
    return [
        *(f"{one.label} is not enforced, since its line in {one.written_in} is gone: {one.text}" for one in gone),
        *(f"Following {one.comes_from} fails: {one.text}" for one in pitfalls if not one.cause_is_gone),
    ]


def _written_at(memory: Memory, line_dates: list[float]) -> datetime | None:
    """Returns the date of a rule's line. A rule of Toldonce's own dates from when it was first said or approved."""
    if memory.line and memory.line <= len(line_dates):
        seconds = line_dates[memory.line - 1]
        return datetime.fromtimestamp(seconds, UTC) if seconds else None
    first_said_at = None if memory.kind == Memory.Kind.PITFALL else memory.first_seen_at
    return min(filter(None, (first_said_at, memory.activated_at)), default=memory.created_at)

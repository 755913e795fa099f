"""Whether memories help: how often a thing recurred before it became a rule, and since."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.db.models import Count, F, Max, Min, Q, QuerySet
from django.utils import timezone

from learning.models.guards import GuardHit
from learning.models.memories import Evidence, Memory
from learning.models.serving import Serving
from learning.text.formatting import counted, monday_of
from sessions_app.models import Project, Session, User

SESSIONS_UNSERVED = 10  # since a rule became active, before it counts as never served
HITS_OVERRIDDEN = 3  # before a guard counts as always overridden


@dataclass(frozen=True)
class Rate:
    repeats: int  # sessions in which the person had to say it, or the failure happened
    sessions: int

    @property
    def share(self) -> float:
        return self.repeats / self.sessions if self.sessions else 0

    def __str__(self) -> str:
        return f"{self.repeats} of {counted(self.sessions, 'session')}"


@dataclass(frozen=True)
class TrackRecord:
    before: Rate  # from its first evidence on
    since: Rate | None  # of sessions begun after it became active; None if it never did
    last_served_at: datetime | None
    servings: int
    hits: int
    overrides: int
    not_working: bool
    never_served: bool

    @property
    def reasons_to_tidy(self) -> list[str]:
        always_overridden = self.overrides == self.hits >= HITS_OVERRIDDEN
        return ["never served"] * self.never_served + ["always overridden"] * always_overridden


@dataclass(frozen=True)
class Week:
    start: date  # a Monday
    sessions: int
    instructions: int  # times that something said in an earlier session had to be said again
    failures: int

    @property
    def repeats(self) -> int:
        return self.instructions + self.failures


@dataclass(frozen=True)
class _Tally:
    rows: int = 0
    last_at: datetime | None = None


def records(memories: Iterable[Memory]) -> dict[int, TrackRecord]:
    """Returns each memory's record by its id, in five queries for any number. Only the owner's sessions count."""
    by_id = {memory.pk: memory for memory in memories}
    cited = defaultdict(set)
    for pk, session in Evidence.objects.filter(memory__in=by_id).values_list("memory", "session"):
        cited[pk].add(session)
    of_owners = Q(memory__in=by_id, user=F("memory__owner"))  # a member's sessions are private
    servings = _tally(Serving.objects.filter(of_owners, left_out=""))
    hits = _tally(GuardHit.objects.filter(of_owners))
    overrides = _tally(GuardHit.objects.filter(of_owners).overridden())
    starts = _session_starts(by_id.values())
    found = {}
    for pk, memory in by_id.items():
        sessions = starts[memory.owner_id, memory.project_id]
        before, since = _rates(memory, sessions, cited[pk])
        is_active = memory.status == Memory.Status.ACTIVE
        had_chances = bool(is_active and since and since.sessions >= SESSIONS_UNSERVED)
        found[pk] = TrackRecord(
            before=before,
            since=since,
            last_served_at=servings[pk].last_at,
            servings=servings[pk].rows,
            hits=hits[pk].rows,
            overrides=overrides[pk].rows,
            not_working=bool(is_active and since and since.repeats >= 2 and since.share >= before.share / 2),
            never_served=had_chances and not (memory.written_in or servings[pk].rows or hits[pk].rows),
        )
    return found


def counted_sessions(user: User, project: Project | None) -> QuerySet[Session]:
    """Returns the sessions that figures are taken of: one project's, which may be shared, or else the user's own."""
    return Session.objects.visible_to(user).with_content().filter(Q(project=project) if project else Q(owner=user))


def repeats_by_week(user: User, project: Project | None = None, weeks: int = 12) -> list[Week]:
    """Returns the last weeks of work, oldest first. A memory counts once a session, but not in its first."""
    sessions = counted_sessions(user, project)
    worked = Counter(map(monday_of, sessions.values_list("started_at", flat=True)))
    memories = Memory.objects.visible_to(user).exclude(status=Memory.Status.DISMISSED).exclude(kind="decision")
    said = Evidence.objects.filter(memory__in=memories, session__in=sessions).values("memory", "session")
    columns = ("memory__kind", "memory__first_seen_at", "memory__activated_at", "session__started_at", "at")
    repeats = Counter(
        (monday_of(started), kind == Memory.Kind.PITFALL)
        for kind, first, activated, started, at in said.annotate(at=Min("timestamp")).values_list(*columns)
        if at > min(filter(None, (first, activated)), default=at)
    )
    starts = [max(worked) - timedelta(weeks=back) for back in reversed(range(weeks))] if worked else []
    return [Week(day, worked[day], repeats[day, False], repeats[day, True]) for day in starts if day >= min(worked)]


def _session_starts(memories: Iterable[Memory]) -> dict[tuple[int, int | None], dict[int, datetime]]:
    """Returns when each session began, by owner and project. The project None has all the owner's sessions."""
    scopes = {(memory.owner_id, memory.project_id) for memory in memories}
    wanted = Q(project__in={project for _, project in scopes if project})
    wanted |= Q(owner__in={owner for owner, project in scopes if not project})
    found: dict[tuple[int, int | None], dict[int, datetime]] = defaultdict(dict)
    rows = Session.objects.with_content().filter(wanted)
    for pk, owner, project, started in rows.values_list("id", "owner", "project", "started_at"):
        found[owner, project][pk] = found[owner, None][pk] = started
    return found


def _rates(memory: Memory, sessions: dict[int, datetime], cited: set[int]) -> tuple[Rate, Rate | None]:
    def rate(ids: set[int]) -> Rate:
        return Rate(len(ids & cited), len(ids))

    since = {pk for pk, at in sessions.items() if memory.activated_at and at >= memory.activated_at}
    first = min((sessions[pk] for pk in cited & sessions.keys()), default=None)
    before = {pk for pk, at in sessions.items() if first and at >= first} - since
    return rate(before), rate(since) if memory.activated_at else None


def _tally(rows: QuerySet[Serving] | QuerySet[GuardHit]) -> dict[int, _Tally]:
    """Returns each memory's number of rows and the time of the last. Times in the future are ignored."""
    counts = rows.values("memory").annotate(count=Count("id"), last=Max("at", filter=Q(at__lte=timezone.now())))
    return defaultdict(_Tally, {row["memory"]: _Tally(row["count"], row["last"]) for row in counts})

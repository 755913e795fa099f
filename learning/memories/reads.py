"""Memories as the review page, the briefing and the exports show them."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Case, Max, Prefetch, Q, QuerySet, When

from learning.models.memories import Evidence, Memory, MemoryQuerySet
from learning.wording import one_line
from sessions_app.models import Project, Session, User
from sessions_app.projects import with_shared

RECENT = timedelta(days=30)
WELL_SUPPORTED = 3  # sessions


def for_review(user: User, project: Project | None = None, status: str | None = None) -> MemoryQuerySet:
    """Best first, led by what is written down and still had to be repeated. A project's include everywhere's."""
    memories = Memory.objects.visible_to(user).select_related("project", "guard", "replaces")
    if project:
        memories = memories.filter(Q(project__in=with_shared(project)) | Q(project=None))
    if status:
        memories = memories.filter(status=status)
    standing = Case(
        When(status__in=(Memory.Status.DISMISSED, Memory.Status.RETIRED), then=2),
        When(~Q(written_in="") & Q(session_count__gte=2), then=0),
        default=1,
    )
    return memories.order_by(standing, "-score", "id")


def evidence_for(user: User, memory: Memory) -> QuerySet[Evidence]:
    """Newest first."""
    return _visible_evidence(user).filter(memory=memory)


def with_evidence(user: User, memories: MemoryQuerySet) -> MemoryQuerySet:
    """Makes each memory's `evidence.all()` what `user` may see, in one query for them all."""
    return memories.prefetch_related(Prefetch("evidence", _visible_evidence(user)))


def briefing_suggestions(user: User, project: Project) -> list[Memory]:
    """Up to three that are well supported, recurred in the project's last 30 days of work, and are not written down."""
    recent = _recent_suggestions(user, project).filter(session_count__gte=WELL_SUPPORTED)
    return list(recent.filter(Q(project=project) | Q(project=None), replaces=None)[:3])


def briefing_decisions(user: User, project: Project, branch: str) -> list[Memory]:
    """The last two decisions taken on `branch` that nobody has reviewed, newest first."""
    decisions = _recent_suggestions(user, project).filter(project=project, kind=Memory.Kind.DECISION, branch=branch)
    return list(decisions.filter(session_count__lt=WELL_SUPPORTED).order_by("-last_seen_at")[:2])


def as_markdown(memories: Iterable[Memory]) -> str:
    """A list to paste into CLAUDE.md or AGENTS.md."""
    return "".join(f"- {one_line(memory.text, 1000)}\n" for memory in memories)


def _recent_suggestions(user: User, project: Project) -> MemoryQuerySet:
    last_work = project.sessions.aggregate(last=Max("ended_at"))["last"]
    if last_work is None:
        return Memory.objects.none()
    waiting = Memory.objects.filter(owner=user, status=Memory.Status.SUGGESTED, written_in="")
    return waiting.filter(last_seen_at__gte=last_work - RECENT)


def _visible_evidence(user: User) -> QuerySet[Evidence]:
    visible = Evidence.objects.filter(session__in=Session.objects.visible_to(user))
    return visible.select_related("session").order_by("-timestamp", "id")

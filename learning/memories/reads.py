"""Memories as the review page, the briefing and the exports show them."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Case, Prefetch, Q, QuerySet, When

from learning.models.memories import Evidence, Memory, MemoryQuerySet
from learning.text.formatting import one_line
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


def for_briefing(user: User, project: Project, branch: str) -> tuple[list[Memory], list[Memory]]:
    """Of the suggestions that recurred in the project's last 30 days of work and are not written down: up to three
    that are well supported, and the last two other decisions taken on `branch`."""
    last_work = Session.objects.filter(project=project, ended_at__isnull=False).order_by("-ended_at")
    if not (ended_at := last_work.values_list("ended_at", flat=True).first()):
        return [], []
    supported = Q(Q(project=project) | Q(project=None), session_count__gte=WELL_SUPPORTED, replaces=None)
    decided = Q(project=project, kind=Memory.Kind.DECISION, branch=branch, session_count__lt=WELL_SUPPORTED)
    waiting = Q(owner=user, status=Memory.Status.SUGGESTED, written_in="", last_seen_at__gte=ended_at - RECENT)
    found = list(Memory.objects.filter(waiting, supported | decided))
    decisions = [memory for memory in found if memory.session_count < WELL_SUPPORTED]
    decisions.sort(key=lambda memory: memory.last_seen_at or ended_at, reverse=True)
    return [memory for memory in found if memory.session_count >= WELL_SUPPORTED][:3], decisions[:2]


def as_markdown(memories: Iterable[Memory]) -> str:
    """A list to paste into CLAUDE.md or AGENTS.md."""
    return "".join(f"- {one_line(memory.text, 1000)}\n" for memory in memories)


def _visible_evidence(user: User) -> QuerySet[Evidence]:
    visible = Evidence.objects.filter(session__in=Session.objects.visible_to(user))
    return visible.select_related("session").order_by("-timestamp", "id")

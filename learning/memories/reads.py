"""Memories as the review page, the briefing and the exports show them."""

from collections.abc import Iterable

from django.db.models import Case, Prefetch, Q, QuerySet, When

from learning.models.memories import Evidence, Memory, MemoryQuerySet
from learning.text.formatting import one_line
from sessions_app.models import Project, Session, User
from sessions_app.projects.sharing import with_shared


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
    return memories.alias(standing=standing).order_by("standing", "-score", "id")


def waiting_for(user: User, project: Project | None) -> MemoryQuerySet:
    """What the user has yet to decide on: rules that they asked to forget, then suggestions, best first."""
    taken_back = Q(status=Memory.Status.ACTIVE, taken_back_at__isnull=False)
    waiting = Memory.objects.in_scope(user, project).filter(Q(status=Memory.Status.SUGGESTED) | taken_back)
    return waiting.select_related("replaces").order_by("status", "-outright", "-score", "id")


def reaches_others(project: Project | None) -> bool:
    """Whether the rules of `project` are told to others than its owner. Changing those takes a sign-in."""
    return bool(project and project.memberships.exists())


def evidence_for(user: User, memory: Memory) -> QuerySet[Evidence]:
    """Newest first."""
    return _visible_evidence(user).filter(memory=memory)


def with_evidence(user: User, memories: MemoryQuerySet) -> MemoryQuerySet:
    """Makes each memory's `evidence.all()` what `user` may see, in one query for them all."""
    return memories.prefetch_related(Prefetch("evidence", _visible_evidence(user)))


def as_markdown(memories: Iterable[Memory]) -> str:
    """A list to paste into CLAUDE.md or AGENTS.md."""
    return "".join(f"- {one_line(memory.text, 1000)}\n" for memory in memories)


def _visible_evidence(user: User) -> QuerySet[Evidence]:
    visible = Evidence.objects.filter(session__in=Session.objects.visible_to(user))
    return visible.select_related("session").order_by("-timestamp", "id")

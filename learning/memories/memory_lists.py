"""Listing memories and their evidence, for the pages, the commands, the briefing and the exports."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Case, Prefetch, Q, QuerySet, When

from learning.models.memories import Evidence, Memory, MemoryQuerySet
from learning.text.formatting import one_line
from sessions_app.models import Project, Session, User
from sessions_app.projects.sharing import with_shared


def for_review(user: User, project: Project | None = None, status: str | None = None) -> MemoryQuerySet:
    """Returns the project's and the global memories, best first. Those repeated despite an instruction file lead."""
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
    """Returns what the user has yet to decide on: rules that they asked to forget, then suggestions, best first."""
    taken_back = Q(status=Memory.Status.ACTIVE, taken_back_at__isnull=False)
    waiting = Memory.objects.in_scope(user, project).filter(Q(status=Memory.Status.SUGGESTED) | taken_back)
    return waiting.select_related("replaces").order_by("status", "-outright", "-score", "id")


def reaches_others(project: Project | None) -> bool:
    """Returns whether the rules of `project` are told to other people. Changing such rules takes a sign-in."""
    return bool(project and project.memberships.exists())


def evidence_for(user: User, memory: Memory) -> QuerySet[Evidence]:
    """Returns the memory's evidence that `user` may see, newest first."""
    return _visible_evidence(user).filter(memory=memory)


def with_evidence(user: User, memories: MemoryQuerySet) -> MemoryQuerySet:
    """Makes each memory's `evidence.all()` what `user` may see, in one query for them all."""
    return memories.prefetch_related(Prefetch("evidence", _visible_evidence(user)))


def as_seen_by(user: User, memories: Iterable[Memory]) -> list[Memory]:
    """Returns the memories, with the counts of other people's taken only from sessions that `user` may see."""
    memories = list(memories)
    others = [memory for memory in memories if memory.owner_id != user.pk]
    evidence = defaultdict(list)
    for cited in _visible_evidence(user).filter(memory__in=others) if others else ():
        evidence[cited.memory_id].append(cited)
    for memory in others:
        memory.count_only(evidence[memory.pk])
    return memories


def as_markdown(memories: Iterable[Memory]) -> str:
    """Returns a list to paste into CLAUDE.md or AGENTS.md."""
    return "".join(f"- {one_line(memory.text, 1000)}\n" for memory in memories)


def _visible_evidence(user: User) -> QuerySet[Evidence]:
    visible = Evidence.objects.filter(session__in=Session.objects.visible_to(user))
    return visible.select_related("session").order_by("-timestamp", "id")

"""Recognising what a memory already says."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Q, QuerySet

from learning import embeddings
from learning.embeddings import Vectors
from learning.memories.evidence import cite
from learning.memories.likeness import SAME_SUBJECT, Lines
from learning.memories.seen import DECISION, PITFALL, Seen
from learning.memories.store import as_evidence
from learning.models.memories import Memory
from sessions_app.models import Project

MAX_CACHED = 1000
_cached: dict[tuple[str, str], Vectors] = {}  # a live session is compared with the same memories at every turn


class Known:
    """Memories by their words. Dismissed ones belong here too, or they would be suggested again."""

    def __init__(self, memories: Iterable[Memory]) -> None:
        memories = sorted(memories, key=precedence)
        self._by_key = {memory.key: memory for memory in reversed(memories) if memory.key}
        self._lines = Lines[Memory]()
        told = [memory for memory in memories if not memory.key]
        for memory, vector in zip(told, vectors_of([memory.text for memory in told]), strict=True):
            self._lines.add(memory.text, vector, memory)

    def add(self, memory: Memory) -> None:
        self._lines.add(memory.text, vectors_of([memory.text])[0], memory)

    def saying(self, seen: Seen) -> Memory | None:
        if seen.kind == PITFALL:
            return self._by_key.get(seen.key)
        near = [memory for memory, _ in self._lines.near(seen.text, seen.vector)]
        # A decision may restate a rule, but an instruction that recurs is more than a suggested decision.
        fitting = [one for one in near if (one.kind == DECISION) == (seen.kind == DECISION) or not one.derived]
        return min(fitting, key=lambda memory: memory.derived, default=None)

    def on_the_subject_of(self, memory: Memory) -> Memory | None:
        if not self._lines.values:
            return None
        near = self._lines.near(memory.text, vectors_of([memory.text])[0], SAME_SUBJECT, agreeing=False)
        return near[0][0] if near else None


def in_scope(owner_id: int, project: Project | None) -> QuerySet[Memory]:
    return Memory.objects.filter(Q(project=project) | Q(project=None), owner=owner_id)


def show_beside_active(owner_id: int, project: Project | None) -> None:
    """Point each of the scope's suggestions at the active memory on its subject, if there is one."""
    memories = in_scope(owner_id, project)
    active = Known(memories.filter(status=Memory.Status.ACTIVE))
    waiting = memories.filter(status=Memory.Status.SUGGESTED, project=project)
    for memory in waiting:
        old = active.on_the_subject_of(memory)
        if memory.replaces_id != (old and old.pk):
            waiting.filter(id=memory.pk).update(replaces=old)


def precedence(memory: Memory) -> tuple[bool, bool, bool, int]:
    """Of two memories that fit, the one that a person has dealt with gets the evidence."""
    return memory.status != Memory.Status.ACTIVE, memory.derived, memory.project_id is not None, memory.pk


def attach(project: Project, observations: Sequence[Seen]) -> None:
    """Cite each observation in the memory that it repeats, if there is one."""
    known, repeats = Known(in_scope(project.owner_id, project)), defaultdict(list)
    for seen in observations:
        if memory := known.saying(seen):
            repeats[memory].append(seen)
    for memory, members in repeats.items():
        with transaction.atomic():
            if Memory.objects.select_for_update().filter(id=memory.pk).first():
                cite(memory, as_evidence(members))


def vectors_of(texts: Sequence[str]) -> Sequence[Vectors | None]:
    if not texts or not (model := embeddings.embedder()):
        return [None] * len(texts)
    found = {text: vector for text in texts if (vector := _cached.get((model.name, text))) is not None}
    if missing := list(set(texts) - found.keys()):
        found |= zip(missing, model.embed(missing), strict=True)
        if len(_cached) > MAX_CACHED:
            _cached.clear()
        _cached.update({(model.name, text): found[text] for text in missing})
    return [found[text] for text in texts]

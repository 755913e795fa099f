"""Recognising what a memory already says."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction

from learning.encoders import embeddings
from learning.encoders.embeddings import Vectors
from learning.encoders.vectors import embed_cached
from learning.memories.evidence import cite
from learning.memories.observations import DECISION, PITFALL, Observation, as_evidence
from learning.models.memories import Memory
from learning.text.similarity import SAME_SUBJECT, SimilarityIndex
from sessions_app.models import Project


class MemoryIndex:
    """Memories by their words. Dismissed ones belong here too, or they would be suggested again."""

    def __init__(self, memories: Iterable[Memory]) -> None:
        memories = sorted(memories, key=precedence)
        self._by_key = {memory.key: memory for memory in reversed(memories) if memory.key}
        self._lines = SimilarityIndex[Memory]()
        told = [memory for memory in memories if not memory.key]
        for memory, vector in zip(told, vectors_of([memory.text for memory in told]), strict=True):
            self._lines.add(memory.text, vector, memory)

    def add(self, memory: Memory) -> None:
        self._lines.add(memory.text, vectors_of([memory.text])[0], memory)

    def saying(self, seen: Observation) -> Memory | None:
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


def show_beside_active(owner_id: int, project: Project | None) -> None:
    """Point each of the scope's suggestions at the active memory on its subject, if there is one."""
    memories = Memory.objects.in_scope(owner_id, project)
    active = MemoryIndex(memories.filter(status=Memory.Status.ACTIVE))
    waiting = memories.filter(status=Memory.Status.SUGGESTED, project=project)
    for memory in waiting:
        old = active.on_the_subject_of(memory)
        if memory.replaces_id != (old and old.pk):
            waiting.filter(id=memory.pk).update(replaces=old)


def precedence(memory: Memory) -> tuple[bool, bool, bool, int]:
    """Of two memories that fit, the one that a person has dealt with gets the evidence."""
    return memory.status != Memory.Status.ACTIVE, memory.derived, memory.project_id is not None, memory.pk


def attach(project: Project, observations: Sequence[Observation]) -> None:
    """Cite each observation in the memory that it repeats, if there is one."""
    known, repeats = MemoryIndex(Memory.objects.in_scope(project.owner_id, project)), defaultdict(list)
    for seen in observations:
        if memory := known.saying(seen):
            repeats[memory].append(seen)
    for memory, members in repeats.items():
        with transaction.atomic():
            if Memory.objects.select_for_update().filter(id=memory.pk).first():
                cite(memory, as_evidence(members))


def vectors_of(texts: Sequence[str]) -> Sequence[Vectors | None]:
    if not (embedder := embeddings.embedder()):
        return [None] * len(texts)
    return embed_cached(embedder, texts)

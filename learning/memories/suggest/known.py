"""Recognising what a memory already says."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction

from learning.encoders import embeddings
from learning.encoders.embeddings import Vectors
from learning.encoders.vectors import embed_cached
from learning.memories.evidence import cite
from learning.memories.observations import Observation, as_evidence
from learning.models.memories import Memory
from learning.text.similarity import SAME, SAME_SUBJECT, SimilarityIndex, opposed
from learning.text.words import terms_of
from sessions_app.models import Project


class MemoryIndex:
    """Memories by their words, and pitfalls by their cause."""

    def __init__(self, memories: Iterable[Memory]) -> None:
        self._by_key: dict[str, Memory] = {}
        self._lines = SimilarityIndex[Memory]()
        memories = sorted(memories, key=precedence)
        vectors_of([memory.text for memory in memories if not memory.key])  # an endpoint takes them in one request
        for memory in memories:
            self.add(memory)

    def add(self, memory: Memory) -> None:
        if memory.key:
            self._by_key.setdefault(memory.key, memory)
        else:
            self._lines.add(memory.text, vectors_of([memory.text])[0], memory)

    def saying(self, text: str, key: str = "", least: float = SAME, vector: Vectors | None = None) -> Memory | None:
        """The pitfall with the cause `key`; with no key, the memory that says what `text` does."""
        return self._by_key.get(key) if key else next(iter(self.near(text, least, vector)), None)

    def near(self, text: str, least: float, vector: Vectors | None = None, agreeing: bool = True) -> list[Memory]:
        if not self._lines.values:
            return []
        vector = vectors_of([text])[0] if vector is None else vector
        return [memory for memory, _ in self._lines.near(text, vector, least, agreeing)]


def show_conflicts(owner_id: int, project: Project | None) -> None:
    """Point each of the scope's suggestions at the rule on its subject, or else at an earlier, opposite suggestion.

    Of two opposite suggestions, the later is ranked first.
    """
    memories = Memory.objects.in_scope(owner_id, project)
    waiting = memories.filter(status=Memory.Status.SUGGESTED)
    active = list(memories.filter(status=Memory.Status.ACTIVE))
    rules, suggestions = MemoryIndex(active), MemoryIndex(waiting)
    for memory in waiting.filter(project=project, key=""):
        earlier = [
            other
            for other in suggestions.near(memory.text, SAME, agreeing=False)
            if other.last_said_at < memory.last_said_at and opposed(terms_of(other.text), terms_of(memory.text))
        ]
        overturned = [rule for rule in active if rule.pk == memory.replaces_id and memory.origin == Memory.Origin.LLM]
        old = next(iter(overturned + rules.near(memory.text, SAME_SUBJECT, agreeing=False) + earlier), None)
        score = max([memory.score, *(other.score + 0.001 for other in earlier)])
        if (memory.replaces_id, memory.score) != (old and old.pk, score):
            waiting.filter(id=memory.pk).update(replaces=old, score=score)


def precedence(memory: Memory) -> tuple[bool, bool, bool, int]:
    """Of two memories that fit, the one that a person has dealt with gets the evidence."""
    return memory.status != Memory.Status.ACTIVE, memory.derived, memory.project_id is not None, memory.pk


def attach(project: Project, observations: Sequence[Observation], reviewed_only: bool = False) -> None:
    """Cite each observation in the memory that it repeats, if there is one."""
    memories = Memory.objects.in_scope(project.owner_id, project)
    known, repeats = MemoryIndex(one for one in memories if not (reviewed_only and one.derived)), defaultdict(list)
    for seen in observations:
        if memory := known.saying(seen.text, seen.key, vector=seen.vector):
            repeats[memory].append(seen)
    for memory, members in repeats.items():
        with transaction.atomic():
            if Memory.objects.select_for_update().filter(id=memory.pk).first():
                cite(memory, as_evidence(members))


def vectors_of(texts: Sequence[str]) -> Sequence[Vectors | None]:
    if not (embedder := embeddings.embedder()):
        return [None] * len(texts)
    return embed_cached(embedder, texts)

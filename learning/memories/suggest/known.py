"""Finding the memory that already says something, or that says the opposite."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction

from learning.memories.evidence import cite
from learning.memories.observations import Observation, as_evidence, vectors_of
from learning.memories.suggest.draft import Draft
from learning.memories.suggest.restating import adds_nothing, asks_for_all_of, names_something_else
from learning.models.memories import Form, Memory
from learning.text.similarity import SAME, SAME_SUBJECT, SimilarityIndex, opposed
from learning.text.wording import terms_of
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

    def saying(self, new: Observation | Draft, least: float = SAME) -> Memory | None:
        """Returns the pitfall with the same cause as `new`, or the memory that says the same."""
        if new.key:
            return self._by_key.get(new.key)
        if not self._lines.values:
            return None
        vector = new.vector if isinstance(new, Observation) else vectors_of([new.text])[0]
        return next((memory for memory, _ in self._lines.near(new.text, vector, least) if _absorbs(memory, new)), None)

    def near(self, text: str, least: float) -> list[Memory]:
        """Returns the memories that are like `text`, closest first, even if they say the opposite."""
        if not self._lines.values:
            return []
        return [memory for memory, _ in self._lines.near(text, vectors_of([text])[0], least, agreeing=False)]


def _absorbs(memory: Memory, new: Observation | Draft) -> bool:
    """Returns whether `new`, which is like the memory, is only more evidence for it."""
    if new.form == Form.RULE:
        return adds_nothing(new.text, memory.text)
    if new.form == Form.ORDER and terms_of(new.text).distinctive:
        return not names_something_else(new.text, memory.text)
    return new.form != Form.RETRACTION and asks_for_all_of(new.text, memory.text)


def show_conflicts(owner_id: int, project: Project | None) -> None:
    """Sets each suggestion's `replaces`: to the rule on its subject, or else to an earlier, opposite suggestion.

    Of two opposite suggestions, the later is ranked first.
    """
    memories = Memory.objects.in_scope(owner_id, project)
    waiting = memories.filter(status=Memory.Status.SUGGESTED)
    active = list(memories.filter(status=Memory.Status.ACTIVE))
    rules = MemoryIndex(active)
    suggestions = MemoryIndex(waiting)
    for memory in waiting.filter(project=project, key=""):
        earlier = [
            other
            for other in suggestions.near(memory.text, SAME)
            if other.last_said_at < memory.last_said_at and opposed(terms_of(other.text), terms_of(memory.text))
        ]
        overturned = [rule for rule in active if rule.pk == memory.replaces_id and memory.origin == Memory.Origin.LLM]
        old = next(iter(overturned + rules.near(memory.text, SAME_SUBJECT) + earlier), None)
        score = max([memory.score, *(other.score + 0.001 for other in earlier)])
        if (memory.replaces_id, memory.score) != (old and old.pk, score):
            waiting.filter(id=memory.pk).update(replaces=old, score=score)


def precedence(memory: Memory) -> tuple[bool, bool, bool, int]:
    """Returns a sort key. Of two memories that fit, the one that a person has dealt with gets the evidence."""
    return memory.status != Memory.Status.ACTIVE, memory.derived, memory.project_id is not None, memory.pk


def attach(project: Project, observations: Sequence[Observation], reviewed_only: bool = False) -> None:
    """Cites each observation in the memory that it repeats, if there is one."""
    memories = Memory.objects.in_scope(project.owner_id, project)
    known = MemoryIndex(one for one in memories if not (reviewed_only and one.derived))
    repeats = defaultdict(list)
    for observation in observations:
        if memory := known.saying(observation):
            repeats[memory].append(observation)
    for memory, members in repeats.items():
        with transaction.atomic():
            if Memory.objects.select_for_update().filter(id=memory.pk).first():
                cite(memory, as_evidence(members))

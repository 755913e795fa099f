"""Memories with all that their cards show, in a fixed number of queries."""

from collections.abc import Collection
from dataclasses import dataclass

from learning.memories.effectiveness import Record, records
from learning.memories.reads import for_review, with_evidence
from learning.models.guards import Guard
from learning.models.memories import Evidence, Memory, MemoryQuerySet
from sessions_app.models import User

ON_HOME = 3
MODES = {
    Guard.Mode.OFF: "Does nothing",
    Guard.Mode.WARN: "Lets the call run, then reminds the agent",
    Guard.Mode.ASK: "Asks you first",
    Guard.Mode.BLOCK: "Stops the call and tells the agent the rule",
}


@dataclass
class Card:
    memory: Memory
    own: bool
    evidence: list[Evidence]  # newest first
    record: Record | None  # of one that is or was a rule
    home: str  # the slug of the project that it could be narrowed to

    @property
    def guard(self) -> Guard | None:
        return getattr(self.memory, "guard", None)

    @property
    def seen(self) -> str:
        """The stamps that its forms send: its own, and that of the memory which it is shown beside."""
        return " ".join(memory.stamp for memory in (self.memory, self.own and self.memory.replaces) if memory)

    @property
    def quotes(self) -> list[tuple[str, list[Evidence]]]:
        """The evidence, with the same words gathered together."""
        found: dict[str, list[Evidence]] = {}
        for one in self.evidence:
            found.setdefault(one.quote, []).append(one)
        return list(found.items())

    @property
    def first_quotes(self) -> list[tuple[str, list[Evidence]]]:
        return [(quote, turns[:5]) for quote, turns in self.quotes[:2]]

    @property
    def left_out(self) -> int:
        return len(self.evidence) - sum(len(turns) for _, turns in self.first_quotes)

    @property
    def modes(self) -> list[tuple[str, str, bool]]:
        """Each mode, what it does, and whether it is the one after the guard's own."""
        following = dict(zip(MODES, [*list(MODES)[1:], Guard.Mode.OFF], strict=True))
        upcoming = following[Guard.Mode(self.memory.guard.mode)]
        return [(mode, meaning, mode == upcoming) for mode, meaning in MODES.items()]


def next_to_decide(user: User, shown: Collection[int] = ()) -> list[Card]:
    """The suggestions to add to those `shown`, so that Home has a few waiting."""
    waiting = for_review(user, status=Memory.Status.SUGGESTED)
    room = ON_HOME - (waiting.filter(id__in=shown).count() if shown else 0)
    return cards(user, waiting.exclude(id__in=shown), limit=room) if room > 0 else []


def cards(user: User, memories: MemoryQuerySet, limit: int | None = None) -> list[Card]:
    rows = list(with_evidence(user, memories.select_related("replaces__guard"))[:limit])
    slugs = dict(user.projects.values_list("id", "slug"))
    history = records(row for row in rows if row.status in (Memory.Status.ACTIVE, Memory.Status.RETIRED))
    found = []
    for memory in rows:
        evidence = list(memory.evidence.all())
        home = slugs.get(evidence[0].session.project_id, "") if evidence else ""
        found.append(Card(memory, memory.owner_id == user.pk, evidence, history.get(memory.pk), home))
    return found

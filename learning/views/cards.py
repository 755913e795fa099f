"""Memories with all that their cards show, in a fixed number of queries."""

from collections.abc import Collection
from dataclasses import dataclass, field

from django.db.models import Prefetch

from learning.memories.effectiveness import TrackRecord, records
from learning.memories.losses import loss_by_action
from learning.memories.memory_lists import for_review, with_evidence
from learning.models.guards import Guard
from learning.models.memories import Evidence, Memory, MemoryQuerySet
from sessions_app.models import Membership, User

ON_HOME = 3  # suggestions on the home page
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
    record: TrackRecord | None  # how it has worked, if it is or was a rule
    latest_project: str  # the slug of its newest evidence's project, which a global memory can be narrowed to
    reasons_to_tidy: list[str] = field(default_factory=list)  # set only on the list of rules worth tidying

    @property
    def loss_by_replacing(self) -> str:
        return loss_by_action(self.memory, "replace")

    @property
    def guard(self) -> Guard | None:
        return getattr(self.memory, "guard", None)

    @property
    def seen(self) -> str:
        """The stamps that the card's forms send: the memory's, and that of the memory it would replace."""
        if self.own and self.memory.replaces:
            return f"{self.memory.stamp} {self.memory.replaces.stamp}"
        return self.memory.stamp

    @property
    def quotes(self) -> list[tuple[str, list[Evidence]]]:
        """Each distinct quote, with the evidence that has it."""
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
        """Each mode, what it does, and whether it comes after the guard's present mode, and so has the shortcut key."""
        order = list(MODES)
        upcoming = order[(order.index(Guard.Mode(self.memory.guard.mode)) + 1) % len(order)]
        return [(mode, meaning, mode == upcoming) for mode, meaning in MODES.items()]


def next_to_decide(user: User, shown: Collection[int] = ()) -> list[Card]:
    """Return the suggestions that fill the home page up again, given the ids of the memories that it shows."""
    waiting = for_review(user, status=Memory.Status.SUGGESTED)
    room = ON_HOME - (waiting.filter(id__in=shown).count() if shown else 0)
    return cards(user, waiting.exclude(id__in=shown), limit=room) if room > 0 else []


def cards(user: User, memories: MemoryQuerySet, limit: int | None = None) -> list[Card]:
    memories = memories.select_related("replaces__guard")
    rows = list(with_evidence(user, memories)[:limit])
    members = Membership.objects.select_related("user")
    projects = user.projects.all().prefetch_related(Prefetch("memberships", members)).in_bulk()
    for memory in rows:
        memory.count_only(list(memory.evidence.all()))
        if (old := memory.replaces) and old.project_id in projects:  # the warning beside Replace names its members
            old.project = projects[old.project_id]
    slugs = {pk: project.slug for pk, project in projects.items()}
    history = records(row for row in rows if row.status in (Memory.Status.ACTIVE, Memory.Status.RETIRED))
    found = []
    for memory in rows:
        evidence = list(memory.evidence.all())
        latest_project = slugs.get(evidence[0].session.project_id, "") if evidence else ""
        found.append(Card(memory, memory.owner_id == user.pk, evidence, history.get(memory.pk), latest_project))
    return found

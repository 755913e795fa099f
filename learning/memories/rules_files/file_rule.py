"""A rule as a rules file holds it, and how it is matched with a memory."""

import hashlib
import json
from dataclasses import dataclass, field

from learning.guards.description import Description
from learning.models.guards import Guard
from learning.models.memories import Memory


@dataclass(frozen=True)
class FileRule:
    text: str
    kind: str = Memory.Kind.PREFERENCE.value
    tier: str = Memory.Tier.ANCHORS.value
    guard: Description = field(default_factory=Description)  # empty if it has none
    mode: str = ""  # of the guard
    project: str = ""  # a remote or a slug, in a file of several projects
    everywhere: bool = False
    line: int = field(default=0, compare=False)

    @classmethod
    def of(cls, memory: Memory) -> "FileRule":
        """Returns a memory without its scope. A guard that Toldonce has only proposed is no part of it."""
        guard = getattr(memory, "guard", None)
        if guard and not guard.proposed:
            return cls(memory.text, memory.kind, memory.tier, Description.of(guard), guard.mode)
        return cls(memory.text, memory.kind, memory.tier)

    @property
    def fingerprint(self) -> str:
        """The same for two rules of the same words, kind, tier and guard, in whatever order its patterns are."""
        patterns = {name: sorted(values) for name, values in self.guard.as_dict().items() if values}
        said = json.dumps([self.text, self.kind, self.tier, self.mode, patterns], sort_keys=True)
        return hashlib.sha256(said.encode()).hexdigest()[:16]

    def give_guard_to(self, memory: Memory) -> None:
        """Stores the rule's guard, if it has one, as the memory's. The worker backtests it later."""
        if self.guard:
            fields = {"patterns": self.guard.as_dict(), "mode": self.mode, "backtest": {}, "proposed": False}
            memory.guard = Guard.objects.update_or_create(memory=memory, defaults=fields)[0]

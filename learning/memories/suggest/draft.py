"""A suggestion before it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from learning.memories.observations import Observation
from learning.models.memories import Form


@dataclass(frozen=True, eq=False)
class Draft:
    members: Sequence[Observation]  # its evidence, oldest first
    kind: str
    text: str
    score: float  # about 1 for a fair suggestion and 2 for a clear one
    top_tier: bool = False
    everywhere: bool = False
    outright: bool = False  # the person stated it as a rule, so once is enough
    key: str = ""  # of a pitfall: its cause
    command: str = ""  # of a pitfall: the words of the command that fails
    by_llm: bool = False
    guard: dict[str, Any] | None = None  # the one that the reader proposes
    repeats: int = 0  # the id of a reviewed memory that it says again
    overturns: int = 0  # the id of a rule that it takes back

    @property
    def form(self) -> Form:
        """As for a clause. What a model worded is never a rule stated outright."""
        return Form.RULE if self.outright and not self.by_llm else Form.ORDER

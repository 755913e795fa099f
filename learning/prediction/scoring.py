"""Comparing the files that were named with those that the agent then opened."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest

from learning.prediction.history import History

HORIZON = 5  # precision and recall look this many steps ahead, and never past the end of the turn


@dataclass
class Guess:
    """Five files that one method named. Its figures are added to `totals`."""

    named: list[str]
    totals: Counter[str]
    opened: list[str] = field(default_factory=list)

    def add_to_totals(self) -> None:
        right = len(set(self.named) & set(self.opened))
        hits = {f"hit_{k}": int(self.opened[0] in self.named[:k]) for k in (1, 3, 5)}
        self.totals.update({"steps": 1, "precision_5": right / 5, "recall_5": right / len(set(self.opened))} | hits)


def baselines(history: History, files: Sequence[str]) -> dict[str, list[str]]:
    followers = history.row("after", files[-1])
    return {
        "recent": list(dict.fromkeys(reversed(files)))[1:6],
        "transitions": nlargest(5, followers, key=followers.__getitem__),
    }

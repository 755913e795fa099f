"""Comparing the files that were named with those that the agent then opened."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest

from learning.prediction.file_history import History

HORIZON = 5  # precision and recall look this many steps ahead, and never past the end of the turn


@dataclass
class Guess:
    """Five files that one method named, and the files that were opened afterwards."""

    named: list[str]
    totals: Counter[str]
    opened: list[str] = field(default_factory=list)

    def add_to_totals(self) -> None:
        right = len(set(self.named) & set(self.opened))
        figures = {"steps": 1, "precision_5": right / 5, "recall_5": right / len(set(self.opened))}
        for top in (1, 3, 5):
            figures[f"hit_{top}"] = int(self.opened[0] in self.named[:top])
        self.totals.update(figures)


def baselines(history: History, files: Sequence[str]) -> dict[str, list[str]]:
    """Return five files by each simple method: the most recent ones, and those that most often followed this one."""
    followers = history.row("after", files[-1])
    return {
        "recent": list(dict.fromkeys(reversed(files)))[1:6],
        "transitions": nlargest(5, followers, key=followers.__getitem__),
    }

"""Grouping observations that say the same thing."""

from collections import defaultdict
from collections.abc import Iterable

from learning.memories.observations import DECISION, PITFALL, Observation
from learning.text.similarity import SAME, SAME_SUBJECT, SimilarityIndex


class Clusters:
    """Built one observation at a time, so that a replay can look at any moment's."""

    def __init__(self, observations: Iterable[Observation] = ()) -> None:
        self.all: list[list[Observation]] = []
        self._lines: dict[bool, SimilarityIndex[int]] = defaultdict(SimilarityIndex)
        self._by_key: dict[str, int] = {}
        for seen in observations:
            self.add(seen)

    def add(self, seen: Observation) -> None:
        at = self._by_key.setdefault(seen.key, len(self.all)) if seen.kind == PITFALL else self._nearest(seen)
        if at == len(self.all):
            self.all.append([])
        self.all[at].append(seen)
        if seen.kind != PITFALL:
            self._lines[seen.kind == DECISION].add(seen.text, seen.vector, at)

    def like(self, seen: Observation) -> list[list[Observation]]:
        """The clusters that hold the same thing as `seen`."""
        if seen.kind == PITFALL:
            return [self.all[self._by_key[seen.key]]] if seen.key in self._by_key else []
        near = self._lines[seen.kind == DECISION].near(seen.text, seen.vector)
        return [self.all[at] for at in dict.fromkeys(at for at, _ in near)]

    def _nearest(self, seen: Observation) -> int:
        """It must be the same as one member and on the subject of half of them, or clusters would drift."""
        found = defaultdict(list)
        for at, likeness in self._lines[seen.kind == DECISION].near(seen.text, seen.vector, SAME_SUBJECT):
            found[at].append(likeness)
        fitting = [at for at, near in found.items() if near[0] >= SAME and 2 * len(near) >= min(len(self.all[at]), 20)]
        return max(fitting, key=lambda at: sum(found[at]), default=len(self.all))

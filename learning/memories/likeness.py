"""Whether two lines say the same thing, and clustering by that."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

import numpy as np

from learning.embeddings import Vectors
from learning.memories.seen import DECISION, PITFALL, Seen
from learning.memories.terms import Terms, opposed, terms_of

SAME = 0.55
SAME_SUBJECT = 0.45
T = TypeVar("T")


class Lines(Generic[T]):
    """Lines to compare others with, each standing for a `T`.

    Likeness is the mean of two cosines, of words and of embeddings: a small model alone puts any two remarks about
    git together. Embeddings that are very close count by themselves. With none, words decide.
    """

    def __init__(self) -> None:
        self.values: list[T] = []
        self._terms: list[Terms] = []
        self._by_word: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self._vectors: Vectors = np.zeros((0, 0), np.float32)
        self._embedded: list[bool] = []

    def add(self, text: str, vector: Vectors | None, value: T) -> None:
        at, terms = len(self.values), terms_of(text)
        for word, weight in terms.weights.items():
            self._by_word[word].append((at, weight))
        if vector is not None:
            if at >= len(self._vectors):
                grown = np.zeros((2 * at + 16, len(vector)), np.float32)
                grown[: len(self._vectors), : self._vectors.shape[1]] = self._vectors
                self._vectors = grown
            self._vectors[at] = vector
        self.values.append(value)
        self._terms.append(terms)
        self._embedded.append(vector is not None)

    def likeness(self, text: str, vector: Vectors | None) -> Vectors:
        """To each line, in the order added."""
        words, terms = np.zeros(len(self.values), np.float32), terms_of(text)
        for word, weight in terms.weights.items():
            for at, other in self._by_word.get(word, ()):
                words[at] += weight * other
        if vector is None or not len(self._vectors):
            return words
        meaning = np.zeros_like(words)
        meaning[: len(self._vectors)] = self._vectors[: len(words)] @ vector
        return np.where(self._embedded, np.maximum((words + meaning) / 2, meaning - 0.25), words)

    def near(
        self, text: str, vector: Vectors | None, least: float = SAME, agreeing: bool = True
    ) -> list[tuple[T, float]]:
        """The closest first. Unless `agreeing` is false, without those that say the opposite."""
        likeness, terms = self.likeness(text, vector), terms_of(text)
        found = sorted(np.flatnonzero(likeness >= least).tolist(), key=lambda at: -likeness[at])[:50]
        return [
            (self.values[at], float(likeness[at])) for at in found if not (agreeing and opposed(terms, self._terms[at]))
        ]


class Clusters:
    """Built one observation at a time, so that a replay can look at any moment's."""

    def __init__(self, observations: Iterable[Seen] = ()) -> None:
        self.all: list[list[Seen]] = []
        self._lines: dict[bool, Lines[int]] = defaultdict(Lines)
        self._by_key: dict[str, int] = {}
        for seen in observations:
            self.add(seen)

    def add(self, seen: Seen) -> None:
        at = self._by_key.setdefault(seen.key, len(self.all)) if seen.kind == PITFALL else self._nearest(seen)
        if at == len(self.all):
            self.all.append([])
        self.all[at].append(seen)
        if seen.kind != PITFALL:
            self._lines[seen.kind == DECISION].add(seen.text, seen.vector, at)

    def like(self, seen: Seen) -> list[list[Seen]]:
        """The clusters that hold the same thing as `seen`."""
        if seen.kind == PITFALL:
            return [self.all[self._by_key[seen.key]]] if seen.key in self._by_key else []
        near = self._lines[seen.kind == DECISION].near(seen.text, seen.vector)
        return [self.all[at] for at in dict.fromkeys(at for at, _ in near)]

    def _nearest(self, seen: Seen) -> int:
        """It must be the same as one member and on the subject of half of them, or clusters would drift."""
        found = defaultdict(list)
        for at, likeness in self._lines[seen.kind == DECISION].near(seen.text, seen.vector, SAME_SUBJECT):
            found[at].append(likeness)
        fitting = [at for at, near in found.items() if near[0] >= SAME and 2 * len(near) >= min(len(self.all[at]), 20)]
        return max(fitting, key=lambda at: sum(found[at]), default=len(self.all))

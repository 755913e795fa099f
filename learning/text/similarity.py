"""Comparing short texts. Every comparison knows negation, and takes embeddings where the caller has them."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from math import log2
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from learning.text.vocabulary import ROUTINE
from learning.text.words import Terms, terms_of, words

Vectors = NDArray[np.float32]
T = TypeVar("T")

SAME, SAME_SUBJECT = 0.55, 0.45  # see `SimilarityIndex`
MIN_SCORE_WITH_EMBEDDINGS, MIN_SCORE_WORDS_ONLY = 0.48, 0.39  # to be relevant
PER_DOUBLING = 0.02  # the more texts there are, the closer one of them comes by chance
NEAR_BEST = 0.08
STATED_SHARE = 0.8  # of a memory's words
MAX_OTHER_WORDS = 12  # a long passage holds any few words by chance


def same_meaning(one: str, other: str, vectors: Sequence[Vectors | None] = (None, None)) -> bool:
    """Whether two lines say the same thing. `SimilarityIndex` asks this of many lines at once."""
    index = SimilarityIndex[None]()
    index.add(one, vectors[0], None)
    return bool(index.near(other, vectors[1]))


def relevant_to(prompt: str, texts: Sequence[str], cosines: Sequence[float] = ()) -> list[int]:
    """The indexes of the `texts` that bear on `prompt`, best first. With no `cosines` to it, words decide."""
    asked = terms_of(prompt)
    if not texts or not asked.words:
        return []
    if cosines:
        scores = [_relevance(asked, terms_of(text), cosine) for text, cosine in zip(texts, cosines, strict=True)]
        margins = [score - MIN_SCORE_WITH_EMBEDDINGS for score in scores]
    else:
        margins = [word_cosine(asked, terms_of(text)) - MIN_SCORE_WORDS_ONLY for text in texts]
    least = max(PER_DOUBLING * log2(len(texts)), max(margins) - NEAR_BEST)
    return sorted((at for at, margin in enumerate(margins) if margin >= least), key=lambda at: -margins[at])


def already_states(written: Terms, memory: Terms) -> bool:
    """Whether `written` has nearly all the memory's words and few others, and rules out the same ones.

    A wrong yes silences the memory, so it errs towards no.
    """
    shared = set(memory.words).intersection(written.words)
    others = len(written.words) - len(shared)
    if len(shared) < STATED_SHARE * len(memory.words) or others > min(len(shared) ** 2 // 3, MAX_OTHER_WORDS):
        return False
    return memory.ruled_out == written.ruled_out & shared and not opposed(written, memory)


def same_wording(one: str, other: str) -> bool:
    """Whether half the word pairs of the shorter are in the other. Unlike meaning, this counts "no, no" and "why?"."""
    first, second = (set(zip(said, [*said[1:], ""], strict=False)) for said in (words(one), words(other)))
    return bool(first and second) and len(first & second) >= 0.5 * min(len(first), len(second))


def word_cosine(one: Terms, other: Terms) -> float:
    return sum(weight * one.weights.get(word, 0) for word, weight in other.weights.items())


def opposed(one: Terms, other: Terms) -> bool:
    """One rules out what the other asks for, or names something else in the same place: tabs, spaces."""
    for first, second in ((one, other), (other, one)):
        asked = first.ruled_out.intersection(second.words) - second.ruled_out
        # "Don't mock the payment tests" is about mocks, so "add payment tests" does not go against it.
        subject = [word for word in first.distinctive if word in first.ruled_out][:1]
        if len(asked) * 2 > len(first.ruled_out) and asked.issuperset(subject):
            return True
    swapped = _swapped_word(one, other)
    return bool(swapped) and swapped not in one.ruled_out  # two things can both be ruled out


def _swapped_word(one: Terms, other: Terms) -> str:
    """The word of `one` in whose place `other` names something else, if they differ in nothing more."""
    swapped = [(a, b) for a, b in zip(one.words, other.words, strict=False) if a != b]
    if len(one.words) != len(other.words) or len(swapped) != 1 or ROUTINE.intersection(swapped[0]):
        return ""
    return swapped[0][0] if swapped[0][0][:4] != swapped[0][1][:4] else ""


def _disagree(one: Terms, other: Terms) -> bool:
    return opposed(one, other) or bool(_swapped_word(one, other))


def share_of_words(one: Terms, other: Terms) -> float:
    """How much of the shorter is in the longer."""
    return len(set(one.words) & set(other.words)) / max(1, min(len(one.words), len(other.words)))


class SimilarityIndex(Generic[T]):
    """Lines to compare others with, each standing for a `T`.

    Likeness is the mean of two cosines, of words and of embeddings: a small model alone puts any two remarks about
    git together. Embeddings that are very close count by themselves. With none, words decide.
    """

    def __init__(self) -> None:
        self.values: list[T] = []
        self._terms: list[Terms] = []
        self._by_word = defaultdict[str, tuple["array[int]", "array[float]"]](lambda: (array("q"), array("d")))
        self._vectors: Vectors = np.zeros((0, 0), np.float32)
        self._embedded: list[bool] = []

    def add(self, text: str, vector: Vectors | None, value: T) -> None:
        at, terms = len(self.values), terms_of(text)
        for word, weight in terms.weights.items():
            lines, weights = self._by_word[word]
            lines.append(at)
            weights.append(weight)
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
            if word in self._by_word:
                lines, weights = map(np.array, self._by_word[word])
                words[lines] += weight * weights
        if vector is None or not len(self._vectors):
            return words
        meaning = np.zeros_like(words)
        meaning[: len(self._vectors)] = self._vectors[: len(words)] @ vector
        return np.where(self._embedded, np.maximum((words + meaning) / 2, meaning - 0.25), words)

    def near(
        self, text: str, vector: Vectors | None, least: float = SAME, agreeing: bool = True
    ) -> list[tuple[T, float]]:
        """The closest first. If `agreeing`, without those that say the opposite or name another thing."""
        likeness, terms = self.likeness(text, vector), terms_of(text)
        alike = np.flatnonzero(likeness >= least)
        found = alike[np.argsort(-likeness[alike], kind="stable")[:50]].tolist()
        return [
            (self.values[at], float(likeness[at]))
            for at in found
            if not (agreeing and _disagree(terms, self._terms[at]))
        ]


def _relevance(asked: Terms, terms: Terms, cosine: float) -> float:
    covered = sum(weight**2 for word, weight in terms.weights.items() if word in asked.words)
    # A long prompt is somewhat like everything in its project, so it has to come closer.
    return cosine + 0.25 * covered - 0.2 * min(len(asked.distinctive) / 15, 1)

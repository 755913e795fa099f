"""Comparing short texts. Every comparison knows negation, and uses embeddings where the caller has them."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from math import log2
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from learning.text.vocabulary import ROUTINE
from learning.text.wording import Terms, terms_of, words

Vectors = NDArray[np.float32]
T = TypeVar("T")

# The least likeness, as `SimilarityIndex` measures it, of two lines that say the same, or have the same subject.
SAME = 0.55
SAME_SUBJECT = 0.45
MAX_NEAR = 50  # lines that one look-up returns

# The least score of a text that is relevant to a prompt.
MIN_SCORE_WITH_EMBEDDINGS = 0.48
MIN_SCORE_WORDS_ONLY = 0.39
PER_DOUBLING = 0.02  # added whenever the texts double: the more there are, the closer one comes by chance
NEAR_BEST = 0.08  # how far a relevant text may score below the best

STATED_SHARE = 0.8  # of a memory's words, that a passage must have to state it
MAX_OTHER_WORDS = 12  # a long passage holds any few words by chance


def same_meaning(one: str, other: str) -> bool:
    """Returns whether two lines say the same thing. `SimilarityIndex` asks this of many lines at once."""
    index = SimilarityIndex[None]()
    index.add(one, None, None)
    return bool(index.near(other, None))


def relevant_to(prompt: str, texts: Sequence[str], cosines: Sequence[float] = ()) -> list[int]:
    """Returns the indexes of the `texts` that bear on `prompt`, best first. Without `cosines`, words decide."""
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
    """Returns whether `written` has nearly all the memory's words and few others, and rules out the same words.

    A wrong yes silences the memory, so it errs towards no.
    """
    shared = set(memory.words).intersection(written.words)
    others = len(written.words) - len(shared)
    if len(shared) < STATED_SHARE * len(memory.words) or others > min(len(shared) ** 2 // 3, MAX_OTHER_WORDS):
        return False
    return memory.ruled_out == written.ruled_out & shared and not opposed(written, memory)


def same_wording(one: str, other: str) -> bool:
    """Returns whether half the word pairs of the shorter text are in the other. Filler counts: "no, no", "why?"."""
    first = _word_pairs(one)
    second = _word_pairs(other)
    return bool(first and second) and len(first & second) >= 0.5 * min(len(first), len(second))


def word_cosine(one: Terms, other: Terms) -> float:
    return sum(weight * one.weights.get(word, 0) for word, weight in other.weights.items())


def share_of_words(one: Terms, other: Terms) -> float:
    """Returns the share of the shorter text's terms that the longer has too."""
    return len(set(one.words) & set(other.words)) / max(1, min(len(one.words), len(other.words)))


def opposed(one: Terms, other: Terms) -> bool:
    """Returns whether one text rules out what the other asks for, or names another thing in its place: tabs, spaces."""
    for first, second in ((one, other), (other, one)):
        asked = first.ruled_out.intersection(second.words) - second.ruled_out
        # "Don't mock the payment tests" is about mocks, so "add payment tests" does not go against it.
        subject = [word for word in first.distinctive if word in first.ruled_out][:1]
        if len(asked) * 2 > len(first.ruled_out) and asked.issuperset(subject):
            return True
    swapped = _swapped_word(one, other)
    return bool(swapped) and swapped not in one.ruled_out  # two things can both be ruled out


class SimilarityIndex(Generic[T]):
    """Lines to compare other lines with. Each stands for a value of type `T`.

    Likeness is the mean of two cosines, of words and of embeddings: a small model alone puts any two remarks about
    git together. Embeddings that are very close count by themselves. Without embeddings, words decide.
    """

    def __init__(self) -> None:
        self.values: list[T] = []
        self._terms: list[Terms] = []
        # For each word, the lines that have it and its weight in each.
        self._by_word = defaultdict[str, tuple["array[int]", "array[float]"]](lambda: (array("q"), array("d")))
        self._vectors: Vectors = np.zeros((0, 0), np.float32)
        self._has_vector: list[bool] = []

    def add(self, text: str, vector: Vectors | None, value: T) -> None:
        line = len(self.values)
        terms = terms_of(text)
        for word, weight in terms.weights.items():
            lines, weights = self._by_word[word]
            lines.append(line)
            weights.append(weight)
        if vector is not None:
            if line >= len(self._vectors):
                grown = np.zeros((2 * line + 16, len(vector)), np.float32)
                grown[: len(self._vectors), : self._vectors.shape[1]] = self._vectors
                self._vectors = grown
            self._vectors[line] = vector
        self.values.append(value)
        self._terms.append(terms)
        self._has_vector.append(vector is not None)

    def likeness(self, text: str, vector: Vectors | None) -> Vectors:
        """Returns the likeness of `text` to each line, in the order in which they were added."""
        by_words = np.zeros(len(self.values), np.float32)
        for word, weight in terms_of(text).weights.items():
            if word in self._by_word:
                lines, weights = map(np.array, self._by_word[word])
                by_words[lines] += weight * weights
        if vector is None or not len(self._vectors):
            return by_words
        by_meaning = np.zeros_like(by_words)
        by_meaning[: len(self._vectors)] = self._vectors[: len(by_words)] @ vector
        return np.where(self._has_vector, np.maximum((by_words + by_meaning) / 2, by_meaning - 0.25), by_words)

    def near(
        self, text: str, vector: Vectors | None, least: float = SAME, agreeing: bool = True
    ) -> list[tuple[T, float]]:
        """Returns the values of the lines that are like `text`, each with its likeness, closest first.

        With `agreeing`, lines that say the opposite or swap one word for another are left out.
        """
        likeness = self.likeness(text, vector)
        alike = np.flatnonzero(likeness >= least)
        closest = alike[np.argsort(-likeness[alike], kind="stable")[:MAX_NEAR]].tolist()
        terms = terms_of(text)
        return [
            (self.values[line], float(likeness[line]))
            for line in closest
            if not (agreeing and _disagree(terms, self._terms[line]))
        ]


def _disagree(one: Terms, other: Terms) -> bool:
    return opposed(one, other) or bool(_swapped_word(one, other))


def _swapped_word(one: Terms, other: Terms) -> str:
    """Returns the word of `one` in whose place `other` names something else, if they differ in nothing more."""
    if len(one.words) != len(other.words):
        return ""
    swapped = [pair for pair in zip(one.words, other.words, strict=True) if pair[0] != pair[1]]
    if len(swapped) != 1 or ROUTINE.intersection(swapped[0]):
        return ""
    word, replacement = swapped[0]
    return word if word[:4] != replacement[:4] else ""  # else two forms of one word


def _word_pairs(text: str) -> set[tuple[str, str]]:
    said = words(text)
    return set(zip(said, [*said[1:], ""], strict=False))


def _relevance(asked: Terms, terms: Terms, cosine: float) -> float:
    covered = sum(weight**2 for word, weight in terms.weights.items() if word in asked.words)
    # A long prompt is somewhat like everything in its project, so it has to come closer.
    return cosine + 0.25 * covered - 0.2 * min(len(asked.distinctive) / 15, 1)

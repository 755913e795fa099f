"""A clause as the words that carry its meaning, each either asked for or ruled out."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import hypot

from learning.memories.vocabulary import EMPTY, NEGATIONS, ROUTINE, stem

# Scripts written without spaces are cut into overlapping pairs of characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+|[,;:(]| - )")
_ENDS_NEGATION = frozenset({",", ";", ":", "(", " - ", "but", "unless", "until", "because", "so", "if", "when", "use"})
ROUTINE_WEIGHT = 0.6
ANSWER = " → "  # between a question and what the person chose


@dataclass(frozen=True, slots=True)
class Terms:
    words: tuple[str, ...]  # in order, each once
    ruled_out: frozenset[str]
    choice: frozenset[str]  # the words of an answer
    weights: dict[str, float]  # scaled so that the sum of two clauses' products is their cosine

    @property
    def telling(self) -> list[str]:
        return [word for word in self.words if word not in ROUTINE]


@lru_cache(maxsize=4096)
def terms_of(text: str) -> Terms:
    words: dict[str, bool] = {}
    negated, previous = False, ""
    for pair, token in _TOKEN.findall(re.sub("['’]", "", text.lower())):
        word = pair or token
        if word in _ENDS_NEGATION and previous not in NEGATIONS:
            negated = False
        if word in NEGATIONS:
            negated = True
        elif word.isalnum() and word not in EMPTY and word not in _ENDS_NEGATION and not word.isdigit():
            words.setdefault(stem(word), negated)
        previous = word
    choice = frozenset(re.findall(r"\w+", text.partition(ANSWER)[2].lower()))
    raw = [ROUTINE_WEIGHT if word in ROUTINE else 1.0 for word in words]
    weights = {word: weight / hypot(*raw) for word, weight in zip(words, raw, strict=True)}
    return Terms(tuple(words), frozenset(word for word, out in words.items() if out), choice, weights)


def opposed(one: Terms, other: Terms) -> bool:
    """One rules out what the other asks for, or names something else in the same place: tabs, spaces."""
    if one.choice and other.choice:
        return len(one.choice & other.choice) * 2 <= min(len(one.choice), len(other.choice))
    for first, second in ((one, other), (other, one)):
        asked = first.ruled_out.intersection(second.words) - second.ruled_out
        if len(asked) * 2 > len(first.ruled_out):
            return True
    if len(one.words) != len(other.words):
        return False
    swapped = [(a, b) for a, b in zip(one.words, other.words, strict=True) if a != b]
    return len(swapped) == 1 and not ROUTINE.intersection(swapped[0]) and swapped[0][0][:4] != swapped[0][1][:4]


def share_of_words(one: Terms, other: Terms) -> float:
    """How much of the shorter is in the longer."""
    return len(set(one.words) & set(other.words)) / max(1, min(len(one.words), len(other.words)))


def loses(wording: str, original: str) -> bool:
    """It leaves out most of what is telling in `original`."""
    telling = set(terms_of(original).telling)
    return len(telling - set(terms_of(wording).words)) > max(1, len(telling) / 2)

"""Text as words: plainly cut, or as the terms that carry its meaning, each asked for or ruled out."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import hypot

from learning.text.vocabulary import FILLER_WORDS, NEGATIONS, ROUTINE, stem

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
    def distinctive(self) -> list[str]:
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
        elif word.isalnum() and word not in FILLER_WORDS and word not in _ENDS_NEGATION and not word.isdigit():
            words.setdefault(stem(word), negated)
        previous = word
    choice = frozenset(re.findall(r"\w+", text.partition(ANSWER)[2].lower()))
    raw = [ROUTINE_WEIGHT if word in ROUTINE else 1.0 for word in words]
    weights = {word: weight / hypot(*raw) for word, weight in zip(words, raw, strict=True)}
    return Terms(tuple(words), frozenset(word for word, out in words.items() if out), choice, weights)


# These two feed shipped weights: changing them means fitting those again.
_PLAIN_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|[?!]|[\U0001f300-\U0001faff]")
_PLAIN = str.maketrans("？！", "?!", "'’")  # half of all people drop their apostrophes


def words(text: str) -> list[str]:
    """The words in lower case, with `?`, `!` and emoji as words. Chinese and Japanese are cut into characters."""
    return _PLAIN_WORD.findall(text.lower().translate(_PLAIN))


def count_words(text: str) -> int:
    """How many words `text` has, taking two characters for one in a script without spaces."""
    unspaced = len(re.findall(f"[{_UNSPACED}]", text))
    return len(re.sub(f"[{_UNSPACED}]", " ", text).split()) + (unspaced + 1) // 2

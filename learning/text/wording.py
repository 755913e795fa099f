"""Text as words: either all of them, or only the terms that carry its meaning."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import hypot

from learning.text.vocabulary import FILLER_WORDS, NEGATIONS, ROUTINE, stem

ROUTINE_WEIGHT = 0.6  # of a term such as "commit", where any other weighs 1
IN_BACKTICKS = re.compile(r"`([^`]+)`")  # `uv run pytest`

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, which are written without spaces
# A pair of unspaced characters (pairs overlap), a word, or a mark that ends a negation: "テス", "commit", ","
_TOKEN = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+|[,;:(]| - )")
_ENDS_NEGATION = frozenset({",", ";", ":", "(", " - ", "but", "unless", "until", "because", "so", "if", "when", "use"})

# The shipped classifiers were fitted on the output of `words`. Changing these two means fitting them again.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|[?!]|[\U0001f300-\U0001faff]")  # "テ", "dont", "?", "🎉"
_PLAIN_MARKS = str.maketrans("？！", "?!", "'’")  # half of all people drop their apostrophes
_NO_TERMS = FILLER_WORDS | NEGATIONS | _ENDS_NEGATION


@dataclass(frozen=True, slots=True)
class Terms:
    """The stems of the words that say what a text is about."""

    words: tuple[str, ...]  # in order, each once
    ruled_out: frozenset[str]  # the words that follow a negation: "npm" in "use pnpm, never npm"
    weights: dict[str, float]  # scaled so that the sum of two texts' products is their cosine

    @property
    def distinctive(self) -> list[str]:
        """The words that are not among those of every day's work, such as "commit" and "fix"."""
        return [word for word in self.words if word not in ROUTINE]


@lru_cache(maxsize=4096)
def terms_of(text: str) -> Terms:
    """Returns the terms of `text`, without filler words and numbers."""
    is_ruled_out: dict[str, bool] = {}
    for word, negated in _with_negation(text):
        if word.isalnum() and not word.isdigit() and word not in _NO_TERMS:
            is_ruled_out.setdefault(stem(word), negated)
    weights = {word: ROUTINE_WEIGHT if word in ROUTINE else 1.0 for word in is_ruled_out}
    length = hypot(*weights.values())
    return Terms(
        words=tuple(is_ruled_out),
        ruled_out=frozenset(word for word in is_ruled_out if is_ruled_out[word]),
        weights={word: weight / length for word, weight in weights.items()},
    )


def ends_in_negation(text: str) -> bool:
    """Returns whether a word that came next would be ruled out, as it would after "Never run"."""
    tokens = list(_with_negation(text))
    return bool(tokens) and tokens[-1][1]


def _with_negation(text: str) -> Iterator[tuple[str, bool]]:
    """Yields each token, and whether a negation is in force there."""
    negated = False
    previous = ""
    for pair, token in _TOKEN.findall(re.sub("['’]", "", text.lower())):
        word = pair or token
        if word in NEGATIONS:
            negated = True
        elif word in _ENDS_NEGATION and previous not in NEGATIONS:
            negated = False
        yield word, negated
        previous = word


def words(text: str) -> list[str]:
    """Returns the words in lower case, with `?`, `!` and emoji as words. Chinese and Japanese give characters."""
    return _WORD.findall(text.lower().translate(_PLAIN_MARKS))


def count_words(text: str) -> int:
    """Returns how many words `text` has, taking two characters for one word in a script without spaces."""
    unspaced = len(re.findall(f"[{_UNSPACED}]", text))
    return len(re.sub(f"[{_UNSPACED}]", " ", text).split()) + (unspaced + 1) // 2


def has_quote(text: str, quote: str) -> bool:
    """Returns whether `text` has the whole words of `quote` in a row. Case, punctuation and spacing do not count."""
    quoted = _only_words(quote)
    return bool(quoted) and f" {quoted} " in f" {_only_words(text)} "


def _only_words(text: str) -> str:
    return " ".join(word for word in words(unicodedata.normalize("NFKC", text)) if word not in ("?", "!"))

"""How much a short text, such as a memory, bears on a prompt."""

from collections.abc import Sequence

from learning.search.terms import STOP_WORDS, stem, terms_of

THRESHOLD = 0.4
_STOP_TERMS = {stem(word) for word in STOP_WORDS}


def keywords(text: str) -> set[str]:
    return terms_of(text) - _STOP_TERMS


def relevance(prompt: str, texts: Sequence[str]) -> list[float]:
    asked = keywords(prompt)
    return [len(asked & words) / max(min(len(words), 5), 1) for words in map(keywords, texts)]

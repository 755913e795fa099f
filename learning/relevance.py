"""Which short texts, such as memories, bear on a prompt."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from math import log2

from learning.embeddings import Vectors, embedder
from learning.memories.terms import Terms, terms_of

MAX_READ, MAX_EMBEDDED = 600, 300  # characters; a prompt's request comes first, and pasted output after it
ENOUGH, ENOUGH_WORDS = 0.48, 0.39
PER_DOUBLING = 0.02  # the more texts there are, the closer one of them comes by chance
NEAR_BEST = 0.08

_thread = ThreadPoolExecutor(1, "recall")


def bearing_on(prompt: str, texts: Sequence[str], seconds: float) -> list[int]:
    """Indexes into `texts`, best first. Words alone decide if there is no model, or it takes over `seconds`."""
    asked = terms_of(prompt[:MAX_READ])
    if not texts or not asked.words:
        return []
    if meanings := _meanings_within(seconds, prompt, texts):
        margins = [_score(asked, terms_of(text), near) - ENOUGH for text, near in zip(texts, meanings, strict=True)]
    else:
        margins = [_word_cosine(asked, terms_of(text)) - ENOUGH_WORDS for text in texts]
    least = max(PER_DOUBLING * log2(len(texts)), max(margins) - NEAR_BEST)
    return sorted((at for at, margin in enumerate(margins) if margin >= least), key=lambda at: -margins[at])


def warm_up(texts: Sequence[str]) -> None:
    """Start loading the model and embedding `texts`, without waiting."""
    if texts:
        _thread.submit(_meanings, texts[0], texts)


def _score(asked: Terms, terms: Terms, meaning: float) -> float:
    """A long prompt is somewhat like everything in its project, so it has to come closer."""
    covered = sum(weight**2 for word, weight in terms.weights.items() if word in asked.words)
    return meaning + 0.25 * covered - 0.2 * min(len(asked.telling) / 15, 1)


def _word_cosine(asked: Terms, terms: Terms) -> float:
    weights = asked.weights
    return sum(weight * weights.get(word, 0) for word, weight in terms.weights.items())


def _meanings_within(seconds: float, prompt: str, texts: Sequence[str]) -> list[float]:
    """Work that has begun goes on after the time is up, so the next prompt finds the texts embedded."""
    work = _thread.submit(_meanings, prompt, texts)
    try:
        return work.result(seconds)
    except TimeoutError:
        work.cancel()
        return []


def _meanings(prompt: str, texts: Sequence[str]) -> list[float]:
    try:
        if not (model := embedder()):
            return []
        asked = model.embed([prompt[:MAX_EMBEDDED]])[0]
        return [float(_vector(model.embed, text[:MAX_EMBEDDED]) @ asked) for text in texts]
    except Exception as error:  # an endpoint may be down
        logging.getLogger(__name__).warning("Recall went by words alone: %s", error)
        return []


@lru_cache(maxsize=2048)
def _vector(embed: Callable[[Sequence[str]], Vectors], text: str) -> Vectors:
    vector: Vectors = embed([text])[0]
    return vector

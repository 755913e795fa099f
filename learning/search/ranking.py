"""Scoring sessions for a query: BM25 over each whole session, plus the cosine of its nearest chunk."""

import heapq
import logging
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from django.db.models import QuerySet

from learning.encoders import embeddings
from learning.encoders.vectors import HALF
from learning.models.search import ChunkVector, IndexedSize, SessionVector
from learning.search import text_index, vector_index
from learning.search.parsing import Query
from sessions_app.models import Session

# BM25's k1 and b. k1 is high since a session is long: saying a word once is far from being about it.
SATURATION, LENGTH_PENALTY = 5.0, 0.75
CANDIDATES = 40  # from words and from meaning each. Only they are compared by meaning.
MIN_COSINE = 0.45  # for a session that has none of the words
MIN_SHARE = 0.4  # of the best score
MIN_PREFIX = 3
WORD_FOR_WORD = 1.0  # added for a session that has the whole query, such as a pasted command or error
logger = logging.getLogger(__name__)


@dataclass
class Words:
    """What the text index says of a query."""

    shares: dict[str, float] = field(default_factory=dict)  # by term, as it stands between spaces; they sum to 1
    scores: dict[int, float] = field(default_factory=dict)  # by session id, 0 to 1
    complete: set[int] = field(default_factory=set)  # the sessions that have every term

    def share(self, terms: str) -> float:
        """How much of the query is among some terms, counting rare ones for more."""
        spaced = f" {terms} "
        return sum(share for term, share in self.shares.items() if term in spaced)


@dataclass(frozen=True)
class Ranked:
    session_id: int
    score: float
    nearest_uuid: str  # of its chunk nearest in meaning


def rank(query: Query, words: Words, sessions: QuerySet[Session], exact: set[int]) -> list[Ranked]:
    """Every session that matches, best first. `exact` are those that have the query word for word."""
    candidates = set(heapq.nlargest(CANDIDATES, words.scores, key=lambda pk: (words.scores[pk], pk)))
    nearest = _nearest_chunks(query.text, sessions, candidates)
    scores = dict(words.scores)
    for pk, (cosine, _) in nearest.items():
        if pk in scores or cosine >= MIN_COSINE:
            scores[pk] = scores.get(pk, 0) + max(cosine, 0)
    for pk in exact & scores.keys():
        scores[pk] += WORD_FOR_WORD
    # Without meaning to even scores out, a weak match may be the only one with the word wanted.
    least = MIN_SHARE * max(scores.values(), default=0) if nearest else 0
    listed = [(score, pk) for pk, score in scores.items() if score >= least or pk in words.complete]
    return [Ranked(pk, score, nearest.get(pk, (0, ""))[1]) for score, pk in sorted(listed, reverse=True)]


def match_words(query: Query, sessions: QuerySet[Session]) -> Words:
    """Score `sessions` by the query's words. Rarity is counted among them alone, so nothing private shows in it."""
    sizes = dict(IndexedSize.objects.filter(session__in=sessions, size__gt=0).values_list("session", "size"))
    usual = sum(sizes.values()) / max(len(sizes), 1)
    halves = {pk: SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * size / usual) for pk, size in sizes.items()}
    rarities, scores, held = {}, defaultdict[int, float](float), Counter[int]()
    for term in query.terms:
        counts, spaced = text_index.weights(term, sizes), f" {term} "
        if not counts and len(term) >= MIN_PREFIX:  # perhaps only the start of a word was typed
            counts, spaced = text_index.weights(term, sizes, prefix=True), f" {term}"
        rarities[spaced] = rarity = math.log(1 + max(len(sizes), 1) / max(len(counts), 1))
        held.update(counts.keys())
        for pk, count in counts.items():
            scores[pk] += rarity * count / (count + halves[pk])
    total = sum(rarities.values())
    return Words(
        {term: one / total for term, one in rarities.items()},
        {pk: one / total for pk, one in scores.items()},
        {pk for pk, terms in held.items() if terms == len(query.terms)},
    )


def _nearest_chunks(text: str, sessions: QuerySet[Session], candidates: set[int]) -> dict[int, tuple[float, str]]:
    """The cosine and uuid of the nearest chunk of each candidate, and of the sessions that are near as a whole."""
    if not (model := embeddings.embedder()):
        return {}
    try:
        vector = model.embed([text])[0]
    except Exception:  # an endpoint that is down, in any of its ways
        logger.exception("Searching by words alone, as the query could not be embedded")
        return {}
    means = SessionVector.objects.filter(model=model.name)
    wanted = candidates | {pk for pk, _ in vector_index.nearest(means, sessions, vector, CANDIDATES)}
    chunks = ChunkVector.objects.filter(session__in=wanted, model=model.name).values_list("vector", "session", "uuid")
    best: dict[int, tuple[float, str]] = {}
    for cosine, (_, pk, uuid) in vector_index.cosines(chunks, vector, HALF):
        best[pk] = max(best.get(pk, (-1, "")), (cosine, uuid))
    return best

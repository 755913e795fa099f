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

SATURATION = 5.0  # BM25's k1. It is high since a session is long: saying a word once is far from being about it.
LENGTH_PENALTY = 0.75  # BM25's b
CANDIDATES = 40  # sessions taken from the best by words, and as many by meaning. Only they get a cosine.
MIN_COSINE = 0.45  # to list a session that has none of the words
MIN_SHARE = 0.4  # of the best score, to list a session that lacks some of the words
MIN_PREFIX = 3  # letters that a term needs before it is tried as the start of a word
WORD_FOR_WORD = 1.0  # added for a session that has the whole query, such as a pasted command or error
logger = logging.getLogger(__name__)


@dataclass
class WordMatches:
    """Which sessions have a query's words, and how much each word counts."""

    shares: dict[str, float] = field(default_factory=dict)  # by term, as it stands between spaces; they sum to 1
    scores: dict[int, float] = field(default_factory=dict)  # by session id, 0 to 1
    complete: set[int] = field(default_factory=set)  # the sessions that have every term

    def share(self, terms: str) -> float:
        """Returns how much of the query is among some space-separated terms. Rare terms count for more."""
        spaced = f" {terms} "
        return sum(share for term, share in self.shares.items() if term in spaced)


@dataclass(frozen=True)
class RankedSession:
    session_id: int
    score: float
    nearest_uuid: str  # of its chunk nearest in meaning


def rank(query: Query, words: WordMatches, sessions: QuerySet[Session], exact: set[int]) -> list[RankedSession]:
    """Returns every session that matches, best first. Those in `exact` have the query word for word."""
    candidates = set(heapq.nlargest(CANDIDATES, words.scores, key=lambda pk: (words.scores[pk], pk)))
    nearest = _nearest_chunks(query.text, sessions, candidates)
    scores = dict(words.scores)
    for pk, (cosine, _) in nearest.items():
        if pk in scores or cosine >= MIN_COSINE:
            scores[pk] = scores.get(pk, 0) + max(cosine, 0)
    for pk in exact & scores.keys():
        scores[pk] += WORD_FOR_WORD
    # With no embedding model nothing is cut off, since a weak match may be the only one with the wanted word.
    least = MIN_SHARE * max(scores.values(), default=0) if nearest else 0
    listed = [(score, pk) for pk, score in scores.items() if score >= least or pk in words.complete]
    uuids = {pk: uuid for pk, (_, uuid) in nearest.items()}
    return [RankedSession(pk, score, uuids.get(pk, "")) for score, pk in sorted(listed, reverse=True)]


def match_words(query: Query, sessions: QuerySet[Session]) -> WordMatches:
    """Scores `sessions` by the query's words. Rarity is counted among them alone, so nothing private shows in it."""
    sizes = dict(IndexedSize.objects.filter(session__in=sessions, size__gt=0).values_list("session", "size"))
    mean_size = sum(sizes.values()) / max(len(sizes), 1)
    rarities: dict[str, float] = {}
    scores: dict[int, float] = defaultdict(float)
    terms_found: Counter[int] = Counter()
    for term in query.terms:
        counts = text_index.weights(term, sizes)
        spaced = f" {term} "
        if not counts and len(term) >= MIN_PREFIX:  # perhaps only the start of a word was typed
            counts = text_index.weights(term, sizes, prefix=True)
            spaced = f" {term}"
        rarity = math.log(1 + max(len(sizes), 1) / max(len(counts), 1))
        rarities[spaced] = rarity
        terms_found.update(counts.keys())
        for pk, count in counts.items():
            saturation = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * sizes[pk] / mean_size)
            scores[pk] += rarity * count / (count + saturation)
    total = sum(rarities.values())
    return WordMatches(
        shares={term: rarity / total for term, rarity in rarities.items()},
        scores={pk: score / total for pk, score in scores.items()},
        complete={pk for pk, found in terms_found.items() if found == len(query.terms)},
    )


def _nearest_chunks(text: str, sessions: QuerySet[Session], candidates: set[int]) -> dict[int, tuple[float, str]]:
    """Returns the cosine and uuid of the nearest chunk, for `candidates` and for the sessions nearest as a whole."""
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

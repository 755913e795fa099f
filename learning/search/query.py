"""Finding sessions by what was said in them, each with the event to open."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from learning.models.search import Passage
from learning.search import snippets, text_index
from learning.search.filters import Filters, matching_sessions
from learning.search.listing import listed_sessions
from learning.search.parsing import Query, parse, phrase_pattern
from learning.search.passages import Role
from learning.search.ranking import RankedSession, WordMatches, match_words, rank
from learning.search.terms import Span, index_terms
from learning.summaries.current import title_of
from sessions_app.models import Event, Session, User

# A session is shown by the passage that holds most of the query, from 0 to 1. These three tip the balance.
_ROLE_FACTOR = {Role.USER: 1.0, Role.ASSISTANT: 0.85, Role.TOOL: 0.6, Role.TITLE: 0.5}
_NEAREST_BONUS = 0.2  # for the passage nearest in meaning
_EXACT_BONUS = 0.7  # for a passage that has the query word for word
_MIN_EXACT_TERMS = 3  # a shorter query occurs word for word by chance
_MIN_ID_START = 8  # characters, as many as lists show
# A query that is one full path, such as ~/shop/cart.py or "/home/dev/my shop/cart.py"
_FULL_PATH = re.compile(r'["“]?~?(/[^"“”]+)["”]?')


@dataclass(frozen=True)
class SearchHit:
    session: Session  # as `listed_sessions` gives it
    uuid: str  # of the record that the snippet is from; empty for the title
    role: str
    snippet: str
    highlights: list[Span]  # ranges of characters in the snippet
    score: float
    event_id: int = 0  # of the event that the snippet is from, since a record may hold several; 0 for the title

    @property
    def title(self) -> str:
        return title_of(self.session)

    @property
    def pieces(self) -> list[tuple[str, bool]]:
        return snippets.pieces(self.snippet, self.highlights)


@dataclass(frozen=True)
class Results:
    """The sessions that match, best first. `len` counts them, and a slice gives their hits, as `Paginator` expects."""

    user: User
    query: Query
    words: WordMatches
    ranked: list[RankedSession]

    def __len__(self) -> int:
        return len(self.ranked)

    def __getitem__(self, page: slice) -> list[SearchHit]:
        ranked = self.ranked[page]
        sessions = listed_sessions(self.user).in_bulk([one.session_id for one in ranked])
        passages = _best_passages(ranked, self.query, self.words)
        parts = {pk: _best_part(passage, self.query, self.words) for pk, passage in passages.items()}
        keys = [key for key, _ in parts.values() if key is not None]
        rows = Event.objects.filter(session__in=parts, key__in=keys).values_list("session", "key", "uuid", "id")
        events = {(session, key): (uuid, event_id) for session, key, uuid, event_id in rows}
        hits = []
        for one in ranked:
            pk = one.session_id
            if pk not in sessions or pk not in passages:  # it was forgotten meanwhile
                continue
            passage = passages[pk]
            key, text = parts[pk]
            uuid, event_id = events.get((pk, key or 0), (passage.uuid, 0))
            shares = {term: share for term in passage.terms.split() if (share := self.words.share(term))}
            snippet, highlights = snippets.snippet(text, shares)
            hits.append(SearchHit(sessions[pk], uuid, passage.role, snippet, highlights, round(one.score, 4), event_id))
        return hits


def find(user: User, text: str, filters: Filters) -> Results:
    """Returns every session that matches. With no text, that is all which pass the filters, newest first."""
    sessions = matching_sessions(user, filters)
    query = parse(_within_repository(text, sessions))
    if not text.strip():
        newest = sessions.filter(indexed_size__size__gt=0).order_by("-ended_at").values_list("id", flat=True)
        return Results(user, query, WordMatches(), [RankedSession(pk, 0, "") for pk in newest])
    if not query.terms:
        return Results(user, query, WordMatches(), [])
    for phrase in query.phrases:
        sessions = sessions.filter(id__in=_sessions_saying(phrase))
    words = match_words(query, sessions)
    exact = _sessions_saying(query.text) if len(query.terms) >= _MIN_EXACT_TERMS else set()
    ranked = rank(query, words, sessions, exact)
    named = _sessions_with_id(query.text.strip('"“”'), sessions)
    first = [RankedSession(pk, 1 + (ranked[0].score if ranked else 0), "") for pk in named]
    return Results(user, query, words, first + [one for one in ranked if one.session_id not in named])


def _sessions_with_id(text: str, sessions: QuerySet[Session]) -> list[int]:
    """Returns the indexed sessions whose id is `text`, or starts with it."""
    lookup = "sid__istartswith" if len(text) >= _MIN_ID_START else "sid"
    return list(sessions.filter(**{lookup: text}, indexed_size__size__gt=0).values_list("id", flat=True))


def _within_repository(text: str, sessions: QuerySet[Session]) -> str:
    """Returns `text`, or if that is a file's full path, its path in the repository, by which it is indexed."""
    if not (match := _FULL_PATH.fullmatch(text.strip())):
        return text
    folders = {root or cwd for root, cwd in sessions.values_list("root", "cwd").distinct()}
    for folder in sorted(folders, key=len, reverse=True):
        below_home = "/" + folder.split("/", 3)[-1]  # what follows the ~
        for start in (folder, below_home):
            if folder and match[1].startswith(start + "/"):
                return match[1].removeprefix(start + "/") or text
    return text


def _sessions_saying(phrase: str) -> set[int]:
    return set(_passages_saying(phrase).values_list("session", flat=True))


def _passages_saying(phrase: str) -> QuerySet[Passage]:
    """Returns the passages that have `phrase`. Its longest terms narrow them down first, through the index."""
    longest = sorted(index_terms(phrase), key=lambda term: (-len(term), term))[:3]
    passages = Passage.objects.filter(text_index.holding(*longest)) if longest else Passage.objects.all()
    return passages.filter(text__iregex=phrase_pattern(phrase))


def _best_passages(ranked: Sequence[RankedSession], query: Query, words: WordMatches) -> dict[int, Passage]:
    """Returns the passage to show for each session, by session id. The earliest wins a tie."""
    nearest = {one.session_id: one.nearest_uuid for one in ranked}
    eligible = _passages_saying(query.phrases[0]) if query.phrases else Passage.objects.all()
    rows = eligible.filter(session__in=nearest)
    exact: set[int] = set()
    if len(query.terms) > 1 and not query.phrases:
        exact = set(_passages_saying(query.text).filter(session__in=nearest).values_list("id", flat=True))
    best: dict[int, tuple[float, int]] = {}  # by session: a passage's worth and its negated id
    for pk, session, role, uuid, terms in rows.values_list("id", "session", "role", "uuid", "terms").iterator():
        worth = (words.share(terms) + 0.01) * _ROLE_FACTOR[Role(role)] + _EXACT_BONUS * (pk in exact)
        if uuid and uuid == nearest[session]:
            worth += _NEAREST_BONUS
        best[session] = max(best.get(session, (0, 0)), (worth, -pk))
    return {row.session_id: row for row in Passage.objects.filter(id__in=[-negated for _, negated in best.values()])}


def _best_part(passage: Passage, query: Query, words: WordMatches) -> tuple[int | None, str]:
    """Returns the key and text of the event in a passage that matches best. A title has no key."""
    starts = passage.starts or [(0, None)]
    ends = [*(offset for offset, _ in starts[1:]), None]
    parts = [(key, passage.text[offset:end]) for (offset, key), end in zip(starts, ends, strict=True)]
    exact = re.compile(phrase_pattern(query.phrases[0] if query.phrases else query.text), re.I)
    return max(parts, key=lambda part: (bool(exact.search(part[1])), words.share(" ".join(index_terms(part[1])))))

"""Finding sessions by what was said in them, each with the event to open."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from learning.models.search import Passage
from learning.search import snippets, text_index
from learning.search.filters import Filters as Filters
from learning.search.filters import matching_sessions
from learning.search.listing import listed_sessions
from learning.search.parsing import Query, parse, phrase_pattern
from learning.search.passages import Role
from learning.search.ranking import Ranked, Words, match_words, rank
from learning.search.terms import Span, index_terms
from learning.summaries.reads import title_of
from sessions_app.models import Event, Session, User

# How much of the query a passage holds, 0 to 1, decides which is shown. These tip the balance.
_SHOWN_FIRST = {Role.USER: 1.0, Role.ASSISTANT: 0.85, Role.TOOL: 0.6, Role.TITLE: 0.5}
_NEAREST_IN_MEANING, _WORD_FOR_WORD = 0.2, 0.7
_LONG = 3  # terms. A shorter query occurs word for word by chance.
# A query that is one full path, such as ~/shop/cart.py or "/home/dev/my shop/cart.py"
_FULL_PATH = re.compile(r'["“]?~?(/[^"“”]+)["”]?')


@dataclass(frozen=True)
class Hit:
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
    words: Words
    ranked: list[Ranked]

    def __len__(self) -> int:
        return len(self.ranked)

    def __getitem__(self, page: slice) -> list[Hit]:
        ranked = self.ranked[page]
        sessions = listed_sessions(self.user).in_bulk([one.session_id for one in ranked])
        passages = _best_passages(ranked, self.query, self.words)
        parts = {pk: _best_part(passage, self.query, self.words) for pk, passage in passages.items()}
        rows = Event.objects.filter(session__in=parts, key__in=[key for key, _ in parts.values() if key is not None])
        events = {row[:2]: row[2:] for row in rows.values_list("session", "key", "uuid", "id")}
        hits = []
        for one in ranked:
            if (pk := one.session_id) in sessions and pk in passages:  # unless it was forgotten meanwhile
                passage, (key, text) = passages[pk], parts[pk]
                uuid, event_id = events.get((pk, key or 0), (passage.uuid, 0))
                marked = {term: share for term in passage.terms.split() if (share := self.words.share(term))}
                snippet, highlights = snippets.snippet(text, marked)
                hits.append(Hit(sessions[pk], uuid, passage.role, snippet, highlights, round(one.score, 4), event_id))
        return hits


def find(user: User, text: str, filters: Filters) -> Results:
    """Every session that matches, each once. With no text, all that pass the filters, newest first."""
    sessions, words, ranked = matching_sessions(user, filters), Words(), []
    query = parse(_within_repository(text, sessions))
    if query.terms:
        for phrase in query.phrases:
            sessions = sessions.filter(id__in=set(_saying(phrase).values_list("session", flat=True)))
        words = match_words(query, sessions)
        exact = set(_saying(query.text).values_list("session", flat=True)) if len(query.terms) >= _LONG else set()
        ranked = rank(query, words, sessions, exact)
    elif not text.strip():
        newest = sessions.filter(indexed_size__size__gt=0).order_by("-ended_at").values_list("id", flat=True)
        ranked = [Ranked(pk, 0, "") for pk in newest]
    return Results(user, query, words, ranked)


def search(user: User, text: str, filters: Filters, limit: int) -> list[Hit]:
    """The first hits of `find`."""
    return find(user, text, filters)[:limit]


def _within_repository(text: str, sessions: QuerySet[Session]) -> str:
    """`text`, but a file's full path becomes its path in the repository, by which it is indexed."""
    if not (match := _FULL_PATH.fullmatch(text.strip())):
        return text
    folders = {root or cwd for root, cwd in sessions.values_list("root", "cwd").distinct()}
    for folder in sorted(folders, key=len, reverse=True):
        below_home = "/" + folder.split("/", 3)[-1]  # what follows the ~
        for start in (folder, below_home):
            if folder and match[1].startswith(start + "/"):
                return match[1].removeprefix(start + "/") or text
    return text


def _saying(phrase: str) -> QuerySet[Passage]:
    longest = sorted(index_terms(phrase), key=lambda term: (-len(term), term))[:3]
    passages = Passage.objects.filter(text_index.holding(*longest)) if longest else Passage.objects.all()
    return passages.filter(text__iregex=phrase_pattern(phrase))


def _best_passages(ranked: Sequence[Ranked], query: Query, words: Words) -> dict[int, Passage]:
    """The passage to show for each session, by session id. Of equals, the earliest."""
    nearest = {one.session_id: one.nearest_uuid for one in ranked}
    rows = (_saying(query.phrases[0]) if query.phrases else Passage.objects.all()).filter(session__in=nearest)
    exact: set[int] = set()
    if len(query.terms) > 1 and not query.phrases:
        exact = set(_saying(query.text).filter(session__in=nearest).values_list("id", flat=True))
    best: dict[int, tuple[float, int]] = {}
    for pk, session, role, uuid, terms in rows.values_list("id", "session", "role", "uuid", "terms").iterator():
        worth = (words.share(terms) + 0.01) * _SHOWN_FIRST[Role(role)] + _WORD_FOR_WORD * (pk in exact)
        if uuid and uuid == nearest[session]:
            worth += _NEAREST_IN_MEANING
        best[session] = max(best.get(session, (0, 0)), (worth, -pk))
    return {row.session_id: row for row in Passage.objects.filter(id__in=[-negated for _, negated in best.values()])}


def _best_part(passage: Passage, query: Query, words: Words) -> tuple[int | None, str]:
    """The key and the text of the event that matches best, of those that a passage joins. A title has no key."""
    starts = passage.starts or [(0, None)]
    ends = [*(offset for offset, _ in starts[1:]), None]
    parts = [(key, passage.text[offset:end]) for (offset, key), end in zip(starts, ends, strict=True)]
    exact = re.compile(phrase_pattern(query.phrases[0] if query.phrases else query.text), re.I)
    return max(parts, key=lambda part: (bool(exact.search(part[1])), words.share(" ".join(index_terms(part[1])))))

"""Finding sessions by what was said in them, each with the passage to show."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from learning.models.search import Passage
from learning.search import snippets, text_index
from learning.search.filters import Filters as Filters
from learning.search.filters import matching_sessions
from learning.search.listing import listed_sessions
from learning.search.parsing import Query, parse
from learning.search.passages import Role
from learning.search.ranking import Ranked, Words, match_words, rank
from learning.search.terms import Span, index_terms
from learning.summaries.reads import title_of
from sessions_app.models import Session, User

# How much of the query a passage holds, 0 to 1, decides which is shown. These tip the balance.
_SHOWN_FIRST = {Role.USER: 1.0, Role.ASSISTANT: 0.85, Role.TOOL: 0.6, Role.TITLE: 0.5}
_NEAREST_IN_MEANING = 0.2


@dataclass(frozen=True)
class Hit:
    session: Session  # as `listed_sessions` gives it
    uuid: str  # of the record that the snippet's passage starts in; empty for the title
    role: str
    snippet: str
    highlights: list[Span]  # ranges of characters in the snippet
    score: float

    @property
    def title(self) -> str:
        return title_of(self.session)

    @property
    def pieces(self) -> list[tuple[str, bool]]:
        return snippets.pieces(self.snippet, self.highlights)


def search(user: User, text: str, filters: Filters, limit: int) -> list[Hit]:
    """The best sessions first, each once. With no text, the newest that pass the filters."""
    query, sessions, words = parse(text), matching_sessions(user, filters), Words()
    if query.terms:
        for phrase in query.phrases:
            sessions = sessions.filter(id__in=set(_saying(phrase).values_list("session", flat=True)))
        words = match_words(query, sessions)
        ranked = rank(query, words, sessions, limit)
    elif text.strip():
        return []
    else:
        newest = sessions.filter(extent__size__gt=0).order_by("-ended_at").values_list("id", flat=True)
        ranked = [Ranked(pk, 0, "") for pk in newest[:limit]]
    found = listed_sessions(user).in_bulk([one.session_id for one in ranked])
    shown = _best_passages(ranked, query, words)
    return [
        _hit(found[one.session_id], shown[one.session_id], words, one.score)
        for one in ranked
        if one.session_id in found and one.session_id in shown  # unless it was forgotten meanwhile
    ]


def _saying(phrase: str) -> QuerySet[Passage]:
    longest = sorted(index_terms(phrase), key=lambda term: (-len(term), term))[:3]
    return Passage.objects.filter(*map(text_index.holding, longest), text__icontains=phrase)


def _best_passages(ranked: Sequence[Ranked], query: Query, words: Words) -> dict[int, Passage]:
    """The passage to show for each session, by session id. Of equals, the earliest."""
    nearest = {one.session_id: one.nearest_uuid for one in ranked}
    rows = Passage.objects.filter(session__in=nearest)
    if query.phrases:
        rows = rows.filter(text__icontains=query.phrases[0])
    best: dict[int, tuple[float, int]] = {}
    for pk, session, role, uuid, terms in rows.values_list("id", "session", "role", "uuid", "terms").iterator():
        worth = (words.share(terms) + 0.01) * _SHOWN_FIRST[Role(role)]
        if uuid and uuid == nearest[session]:
            worth += _NEAREST_IN_MEANING
        best[session] = max(best.get(session, (0, 0)), (worth, -pk))
    return {row.session_id: row for row in Passage.objects.filter(id__in=[-negated for _, negated in best.values()])}


def _hit(session: Session, passage: Passage, words: Words, score: float) -> Hit:
    marked = {term: share for term in passage.terms.split() if (share := words.share(term))}
    return Hit(session, passage.uuid, passage.role, *snippets.snippet(passage.text, marked), round(score, 4))

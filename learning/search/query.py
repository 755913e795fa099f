"""Finding sessions by what was said in them, each with the passage to show."""

from dataclasses import dataclass

from django.db.models import QuerySet

from learning.models.search import Passage
from learning.search import snippets, text_index
from learning.search.filters import Filters as Filters
from learning.search.filters import matching_sessions
from learning.search.parsing import MAX_TERMS, Query, parse
from learning.search.passages import Role
from learning.search.ranking import Ranked, Words, match_words, rank
from learning.search.terms import Span, terms_of
from learning.session_list import listed_sessions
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
        return getattr(self.session, "summary_title", None) or self.session.title or "Untitled session"

    @property
    def pieces(self) -> list[tuple[str, bool]]:
        return snippets.pieces(self.snippet, self.highlights)


def search(user: User, text: str, filters: Filters, limit: int) -> list[Hit]:
    """The best sessions first, each once. With no text, the newest that pass the filters."""
    query, sessions, words = parse(text), matching_sessions(user, filters), Words()
    if query.terms:
        for phrase in query.phrases:
            sessions = sessions.filter(id__in=_saying(phrase).values("session"))
        if query.phrases:
            sessions = Session.objects.filter(id__in=list(sessions.values_list("id", flat=True)))
        words = match_words(query, sessions)
        ranked = rank(query, words, sessions, limit)
    elif text.strip():
        return []
    else:
        newest = sessions.filter(extent__size__gt=0).order_by("-ended_at").values_list("id", flat=True)
        ranked = [Ranked(pk, 0, "") for pk in newest[:limit]]
    found = listed_sessions(user).in_bulk([one.session_id for one in ranked])
    hits = (_hit(found[one.session_id], one, query, words) for one in ranked if one.session_id in found)
    return [hit for hit in hits if hit]


def _saying(phrase: str) -> QuerySet[Passage]:
    longest = sorted(terms_of(phrase), key=lambda term: (-len(term), term))[: MAX_TERMS // 10]
    return Passage.objects.filter(*map(text_index.holding, longest), text__icontains=phrase)


def _hit(session: Session, ranked: Ranked, query: Query, words: Words) -> Hit | None:
    rows = Passage.objects.filter(session=session)
    if query.phrases:
        rows = rows.filter(text__icontains=query.phrases[0])
    total = sum(words.rarity.values()) or 1
    needles = {f" {term}{'' if term in words.prefixes else ' '}": one / total for term, one in words.rarity.items()}

    def worth(row: tuple[int, str, str, str]) -> tuple[float, int]:
        pk, role, uuid, terms = row
        share = sum(part for needle, part in needles.items() if needle in f" {terms} ")
        return (share + 0.01) * _SHOWN_FIRST[Role(role)] + _NEAREST_IN_MEANING * (
            uuid == ranked.nearest_uuid != ""
        ), -pk

    best = max(rows.values_list("id", "role", "uuid", "terms").iterator(), key=worth, default=None)
    if not (passage := best and rows.filter(id=best[0]).first()):  # it is being indexed again
        return None
    marked = {term: part for term in passage.terms.split() for needle, part in needles.items() if needle in f" {term} "}
    return Hit(session, passage.uuid, passage.role, *snippets.snippet(passage.text, marked), round(ranked.score, 4))

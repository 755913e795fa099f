"""Finding sessions by what was said in them."""

import math
from collections import Counter
from dataclasses import dataclass

from django.db.models import Sum

from learning.models.search import Passage
from learning.search import snippets, text_index
from learning.search.filters import Filters as Filters
from learning.search.filters import matching_sessions
from learning.search.terms import Span, terms_of
from learning.session_list import listed_sessions
from sessions_app.models import Session, User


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
    """The best sessions first, each once."""
    sessions = matching_sessions(user, filters)
    total, scores, weights = sessions.count(), Counter[int](), {}
    for term in sorted(terms_of(text[:500])):
        rows = Passage.objects.filter(text_index.holding(term), session__in=sessions)
        counts = dict(rows.values_list("session").annotate(Sum("weight")))
        weights[term] = math.log(1 + total / (len(counts) + 1))
        scores.update({pk: weights[term] * count / (count + 2) for pk, count in counts.items()})
    hits = []
    for pk, score in scores.most_common(limit):
        best = max(
            Passage.objects.filter(session=pk), key=lambda row: sum(weights.get(term, 0) for term in row.terms.split())
        )
        hits.append(
            Hit(listed_sessions(user).get(id=pk), best.uuid, best.role, *snippets.snippet(best.text, weights), score)
        )
    return hits

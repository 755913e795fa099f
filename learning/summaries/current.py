"""A session's title and summary: the LLM's while that is current, else the one written without it."""

from django.db.models import Case, F, Q, QuerySet, When

from learning.models.llm import LlmSummary
from sessions_app.models import Session


def llm_summary(session: Session) -> LlmSummary | None:
    """Returns the LLM's summary, unless the session has moved on since."""
    return LlmSummary.objects.filter(session=session, assistant_messages=session.assistant_messages).first()


def with_summary(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Adds `summary_title` and `summary_text`: the LLM's if current, else the ones written without it.

    A title that the person gave the session stays.
    """
    current = Q(llm_summary__assistant_messages=F("assistant_messages"))
    return sessions.annotate(
        summary_title=Case(When(current, custom_title="", then="llm_summary__title"), default="summary__title"),
        summary_text=Case(When(current, then="llm_summary__text"), default="summary__text"),
    )


def title_of(session: Session) -> str:
    """Returns the title to show for a session that came through `with_summary`."""
    return session.custom_title or getattr(session, "summary_title", "") or session.title or "Untitled session"

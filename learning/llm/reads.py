"""The model's summaries, and what it has cost."""

from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Case, Count, F, Q, QuerySet, Sum, When
from django.utils import timezone

from learning.models.llm import ModelCall, ModelSummary
from sessions_app.models import Session, User


@dataclass(frozen=True)
class DaySpend:
    day: date
    requests: int
    failures: int  # requests that gave nothing usable
    input_tokens: int
    output_tokens: int

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


def model_summary(session: Session) -> ModelSummary | None:
    """The model's summary, unless the session has moved on since."""
    return ModelSummary.objects.filter(session=session, assistant_messages=session.assistant_messages).first()


def with_model_summary(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Adds `summary_title` and `summary_text`: the model's if current, else the model-free ones.

    A title that the person gave the session stays.
    """
    current = Q(model_summary__assistant_messages=F("assistant_messages"))
    return sessions.annotate(
        summary_title=Case(When(current, custom_title="", then="model_summary__title"), default="summary__title"),
        summary_text=Case(When(current, then="model_summary__text"), default="summary__text"),
    )


def spend_by_day(user: User, days: int) -> list[DaySpend]:
    """On `user`'s sessions in the last `days` days, today included. Oldest first, without days of no requests."""
    calls = ModelCall.objects.filter(owner=user, day__gt=timezone.localdate() - timedelta(days=days))
    totals = calls.values_list("day").annotate(
        requests=Count("id"),
        failures=Count("id", filter=~Q(outcome=ModelCall.Outcome.OK)),
        read=Sum("input_tokens"),
        written=Sum("output_tokens"),
    )
    return [DaySpend(*row) for row in totals.order_by("day")]

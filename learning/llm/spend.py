"""The daily token cap, which the whole installation shares."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.conf import settings
from django.db.models import Count, F, Max, Q, Sum
from django.utils import timezone

from learning.jobs.queue import RetryAt
from learning.models.llm import LlmCall
from sessions_app.models import User

USELESS_REMEDY = (
    "Raise TOLDONCE_LLM_ANSWER_TOKENS if it thinks at length, or use a more capable one; then `toldonce learn --llm`."
)


def reserve(owner_id: int, llm: str, task: str, input_tokens: int, output_tokens: int) -> LlmCall:
    """Book the most that a request can cost, or raise `RetryAt` for tomorrow.

    The booking is stored before the day is added up, so requests made at once cannot pass the cap between them.
    """
    call = LlmCall.objects.create(
        owner_id=owner_id, task=task, model=llm, input_tokens=input_tokens, output_tokens=output_tokens
    )
    booked = LlmCall.objects.filter(day=call.day).aggregate(all=Sum(F("input_tokens") + F("output_tokens")))["all"]
    if booked > settings.LLM_DAILY_TOKENS:
        call.delete()
        raise RetryAt(datetime.combine(call.day + timedelta(days=1), time(), timezone.get_current_timezone()))
    return call


def record_cost(call: LlmCall, outcome: str, input_tokens: int = 0, output_tokens: int = 0) -> None:
    call.outcome, call.input_tokens, call.output_tokens = outcome, input_tokens, output_tokens
    call.save(update_fields=["outcome", "input_tokens", "output_tokens"])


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


def spend_by_day(user: User, days: int) -> list[DaySpend]:
    """Returns what was spent on `user`'s sessions on each of the last `days` days that had a request, oldest first."""
    calls = LlmCall.objects.filter(owner=user, day__gt=timezone.localdate() - timedelta(days=days))
    totals = calls.values_list("day").annotate(
        requests=Count("id"),
        failures=Count("id", filter=~Q(outcome=LlmCall.Outcome.OK)),
        read=Sum("input_tokens"),
        written=Sum("output_tokens"),
    )
    return [DaySpend(*row) for row in totals.order_by("day")]


def recent_failures(user: User) -> int:
    """How many of the user's latest requests in a row were answered with nothing usable, in the last two days."""
    calls = LlmCall.objects.filter(owner=user, day__gte=timezone.localdate() - timedelta(days=1))
    answered = calls.exclude(outcome__in=(LlmCall.Outcome.UNANSWERED, LlmCall.Outcome.FAILED))
    last_good = answered.filter(outcome=LlmCall.Outcome.OK).aggregate(id=Max("id"))["id"]
    return answered.filter(id__gt=last_good or 0).count()

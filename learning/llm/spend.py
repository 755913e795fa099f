"""The daily token cap, which the whole installation shares."""

from datetime import datetime, time, timedelta

from django.conf import settings
from django.db.models import F, Sum
from django.utils import timezone

from learning.jobs import Later
from learning.models.llm import ModelCall


def reserve(owner_id: int, task: str, input_tokens: int, output_tokens: int) -> ModelCall:
    """Book the most that a request can cost, or raise `Later` for tomorrow.

    The booking is stored before the day is added up, so requests made at once cannot pass the cap between them.
    """
    call = ModelCall.objects.create(
        owner_id=owner_id, task=task, model=settings.LLM_MODEL, input_tokens=input_tokens, output_tokens=output_tokens
    )
    booked = ModelCall.objects.filter(day=call.day).aggregate(all=Sum(F("input_tokens") + F("output_tokens")))["all"]
    if booked > settings.LLM_DAILY_TOKENS:
        call.delete()
        raise Later(datetime.combine(call.day + timedelta(days=1), time(), timezone.get_current_timezone()))
    return call


def settle(call: ModelCall, outcome: str, input_tokens: int = 0, output_tokens: int = 0) -> None:
    call.outcome, call.input_tokens, call.output_tokens = outcome, input_tokens, output_tokens
    call.save(update_fields=["outcome", "input_tokens", "output_tokens"])

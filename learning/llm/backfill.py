"""Sending history to the model, which happens only when a person asks."""

from django.conf import settings
from django.db.models import QuerySet

from learning.jobs import queue
from learning.models.llm import Enrolment, ModelReply
from sessions_app.models import Session


def request_backfill(sessions: QuerySet[Session]) -> int:
    """Queue `sessions` for the model and count them. Only what it refused or garbled before is bought again.

    Raises ValueError if no model is configured.
    """
    if not settings.LLM_MODEL:
        raise ValueError("No LLM is configured. Set TOLDONCE_LLM_MODEL, and TOLDONCE_LLM_URL or TOLDONCE_LLM_API_KEY.")
    wanted = sessions.filter(headless=False, assistant_messages__gt=0)
    ids = list(wanted.values_list("id", flat=True))
    Enrolment.objects.bulk_create([Enrolment(session_id=pk) for pk in ids], batch_size=500, ignore_conflicts=True)
    ModelReply.objects.filter(session__in=wanted, content__isnull=True).delete()
    queue.request("llm session", wanted.only("id", "ended_at"), now=True)
    return len(ids)

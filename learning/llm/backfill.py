"""Sending history to the LLM, which happens only when a person asks, and counting what it has not read."""

from django.db.models import Count, F, QuerySet
from django.utils import timezone

from learning.jobs import queue
from learning.llm.asking import llm_for
from learning.models.llm import LlmPermit, LlmReply, Reading
from sessions_app.common.errors import UserError
from sessions_app.models import Session

NO_LLM = (
    "No LLM is set up. `toldonce reader on` uses your own agent; "
    "for a server, set TOLDONCE_LLM_MODEL, and TOLDONCE_LLM_URL or TOLDONCE_LLM_API_KEY."
)
UNREAD = F("user_messages") - Count("readings")


def request_backfill(sessions: QuerySet[Session], summaries: bool = True) -> int:
    """Queues `sessions` for the LLM, and returns how many. Only refused or invalid answers are asked for again.

    Raises UserError if their owner has no LLM.
    """
    if not all(map(llm_for, sessions.values_list("owner", flat=True).distinct())):
        raise UserError(NO_LLM)
    wanted = sessions.filter(headless=False).with_content()  # type: ignore[attr-defined]
    rows = [
        LlmPermit(session_id=pk, summary=summaries, asked_at=timezone.now())
        for pk in wanted.values_list("id", flat=True)
    ]
    changed = ["asked_at", "summary"] if summaries else ["asked_at"]
    LlmPermit.objects.bulk_create(rows, 500, update_conflicts=True, unique_fields=["session"], update_fields=changed)
    LlmReply.objects.filter(session__in=wanted, content__isnull=True).delete()
    Reading.objects.filter(session__in=wanted, kinds__isnull=True).delete()
    newest = {session.project: session for session in wanted.select_related("project").order_by("ended_at")}
    for project, session in newest.items():  # so that the project last worked on is read first
        queue.request("llm memories", [project], now=True, because=session)
    if summaries:
        queue.request("llm session", wanted.only("id", "ended_at"), now=True)
    return len(rows)


def unread_sessions(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Returns the sessions in which a person typed something that is not read yet."""
    return sessions.filter(headless=False).alias(unread=UNREAD).filter(unread__gt=0)


def count_unread(sessions: QuerySet[Session]) -> int:
    """How many typed turns of `sessions` are not read yet."""
    return sum(count for _, count in unread_sessions(sessions).values_list("id", UNREAD))

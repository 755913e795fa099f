"""Having the model summarise a session that has gone idle, and draw its lessons."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from learning.encoders.openai_client import configured_client
from learning.jobs import queue
from learning.llm.asking import ask, stored_reply
from learning.llm.questions import SUMMARY
from learning.models.llm import Enrolment, ModelReply, ModelSummary
from learning.text.formatting import one_line
from sessions_app.ingest import storage
from sessions_app.models import Session
from sessions_app.transcripts import tokens
from sessions_app.transcripts.builder import build_transcript
from sessions_app.transcripts.events import Event

IDLE = timedelta(minutes=30)
FRESH = timedelta(hours=2)  # a session that is older when first seen is history, and is sent only on request
MAX_TRANSCRIPT = 4000  # tokens; with the rest of a request, it fits a context of 8,192


def summarise(session: Session) -> tuple[list[Event], str] | None:
    if not settings.LLM_MODEL or session.headless:
        return None
    if session.ended_at > timezone.now() - FRESH:
        Enrolment.objects.get_or_create(session=session)
    if not session.assistant_messages or not Enrolment.objects.filter(session=session).exists():
        return None
    closed = session.closed_at and session.closed_at >= session.ended_at
    if not closed and session.ended_at + IDLE > timezone.now():
        raise queue.RetryAt(session.ended_at + IDLE)

    client, events, subject = (
        configured_client(),
        storage.timeline(session),
        str(session.assistant_messages),
    )
    # A small cap must still let one request through.
    room = min(MAX_TRANSCRIPT, max(settings.LLM_DAILY_TOKENS // 8, 200))
    transcript = build_transcript(events, tokens.CHAT, per_message=400, per_session=room)
    _keep_summary(
        session, stored_reply(SUMMARY, session, subject) or ask(client, SUMMARY, session, subject, transcript)
    )
    return events, transcript


def _keep_summary(session: Session, reply: ModelReply) -> None:
    if not (given := reply.content):
        return
    fields = {
        "assistant_messages": session.assistant_messages,
        "model": reply.model,
        "title": one_line(given["title"], 90),
        "text": given["summary"],
        "topic": one_line(given["topic"], 90),
        "outcome": one_line(given["outcome"], 300),
        "bullets": list(dict.fromkeys(one_line(bullet, 300) for bullet in given["bullets"] if bullet)),
        "tags": list(dict.fromkeys(one_line(tag.lower(), 40) for tag in given["tags"] if tag)),
    }
    ModelSummary.objects.update_or_create(session=session, defaults=fields)

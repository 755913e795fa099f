"""Having the LLM summarise a session that has gone idle."""

from datetime import timedelta
from typing import Annotated, Any

from django.utils import timezone
from pydantic import BaseModel, Field

from learning.jobs import queue
from learning.llm.answer_fields import Line
from learning.llm.asking import Llm, ask, llm_for, room_for, store_reply
from learning.llm.questions import Question
from learning.models.llm import LlmPermit, LlmReply, LlmSummary
from learning.text.formatting import one_line
from sessions_app.ingest import storage
from sessions_app.models import Session
from sessions_app.transcripts import llm_tokens
from sessions_app.transcripts.plain_text import conversation_text

VERSION = 1
IDLE = timedelta(minutes=30)
FRESH = timedelta(hours=2)  # a session that is older when first seen is history, and is sent only on request
MAX_TRANSCRIPT = 4000  # tokens


class SummaryAnswer(BaseModel):
    summary: Annotated[Line, Field(pattern=r"\S")]
    title: Annotated[Line, Field(pattern=r"\S")]
    topic: Line = ""
    outcome: Line = ""
    bullets: list[Line] = []
    tags: list[Line] = []


SUMMARY = Question(
    "summary",
    "You summarise a session between a user and a coding agent, for a colleague who takes over the work. Give:"
    " summary, 2 to 4 sentences on what was wanted, what was done and where it stands; title, at most 10 words;"
    " topic, the part of the project, in a few words; outcome, one sentence on how it ended; bullets, up to 6 key"
    " changes, decisions or things left to do; tags, up to 5 lower-case keywords.",
    SummaryAnswer,
)


def run(session: Session) -> None:
    if session.headless or not (llm := llm_for(session.owner_id)):
        return
    closed = bool(session.closed_at and session.closed_at >= session.ended_at)
    if session.ended_at > timezone.now() - FRESH:
        LlmPermit.objects.update_or_create(session=session, defaults={"summary": True})
        queue.request("llm memories", [session.project], now=closed)
    if not session.assistant_messages or not LlmPermit.objects.filter(session=session, summary=True).exists():
        return
    if not closed and session.ended_at + IDLE > timezone.now():
        raise queue.RetryAt(session.ended_at + IDLE)
    subject = str(session.assistant_messages)
    reply = LlmReply.objects.filter(session=session, task=SUMMARY.task, subject=subject).first()
    reply = reply or store_reply(llm, SUMMARY.task, subject, [session.pk], _ask(llm, session))
    if reply.content:
        _keep_summary(session, reply.model, SummaryAnswer(**reply.content))


def _ask(llm: Llm, session: Session) -> dict[str, Any] | None:
    room = min(MAX_TRANSCRIPT, room_for(SUMMARY))
    answer = ask(llm, SUMMARY, conversation_text(storage.timeline(session), llm_tokens.CHAT, 400, room))
    return answer.model_dump() if answer else None


def _keep_summary(session: Session, llm: str, answer: SummaryAnswer) -> None:
    fields = {
        "assistant_messages": session.assistant_messages,
        "model": llm,
        "title": one_line(answer.title, 90),
        "text": answer.summary,
        "topic": one_line(answer.topic, 90),
        "outcome": one_line(answer.outcome, 300),
        "bullets": list(dict.fromkeys(one_line(bullet, 300) for bullet in answer.bullets[:6] if bullet)),
        "tags": list(dict.fromkeys(one_line(tag.lower(), 40) for tag in answer.tags[:5] if tag)),
    }
    LlmSummary.objects.update_or_create(session=session, defaults=fields)

"""The lessons of a finished session, as suggestions that cite the setback they came from."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from learning.encoders.openai_client import configured_client
from learning.jobs import queue
from learning.llm.asking import ask
from learning.llm.questions import LESSONS
from learning.memories import curation
from learning.memories.evidence import cite, turn_evidence
from learning.memories.grounding import grounded
from learning.models.feedback import Feedback
from learning.models.llm import ModelReply
from learning.models.memories import Memory
from learning.summaries.llm import summarise
from learning.text.formatting import one_line
from learning.text.similarity import same_meaning
from sessions_app.models import Session
from sessions_app.transcripts.events import Event, Outcome

if TYPE_CHECKING:
    from openai import OpenAI

VERSION = 1
MAX_SETBACKS = 12


@dataclass(frozen=True)
class Setback:
    uuid: str
    kind: str  # of the memory that it may become
    text: str


def run(session: Session) -> None:
    if summarised := summarise(session):
        draw_lessons(configured_client(), session, *summarised)
        queue.request("llm memories", [session.project])


def setbacks(events: list[Event], corrections: Container[str]) -> list[Setback]:
    """The last corrections, and failed commands with the next one that worked."""
    found, worked = [], ""
    for event in reversed(events):
        if event.typed and event.uuid in corrections:
            found.append(Setback(event.uuid, Memory.Kind.CORRECTION, f"User: {one_line(event.text, 300)}"))
        elif event.command and event.outcome == Outcome.OK:
            worked = one_line(event.command, 150)
        elif event.command and event.outcome == Outcome.FAILED and worked:
            failure = f"`{one_line(event.command, 150)}` failed: {one_line(event.tool_output)}"
            found.append(Setback(event.uuid, Memory.Kind.PITFALL, f"{failure} Next to succeed: `{worked}`"))
    return found[:MAX_SETBACKS][::-1]


def draw_lessons(client: "OpenAI", session: Session, events: list[Event], transcript: str) -> None:
    """Ask about the setbacks since the session was last asked about. With none, nothing is bought."""
    replies = ModelReply.objects.filter(session=session, task=LESSONS.task)
    asked = set(replies.values_list("subject", flat=True))
    start = max((at + 1 for at, event in enumerate(events) if event.uuid[:64] in asked), default=0)
    corrections = Feedback.objects.filter(session=session, kind=Feedback.Kind.CORRECTION)
    if found := setbacks(events[start:], set(corrections.values_list("uuid", flat=True))):
        numbered = "\n".join(f"{number}. {setback.text}" for number, setback in enumerate(found, 1))
        reply = ask(client, LESSONS, session, events[-1].uuid[:64], f"{transcript}\n\nSetbacks:\n{numbered}")
        for lesson in reply.content["lessons"] if reply.content else []:
            if 1 <= lesson["setback"] <= len(found):
                _suggest(session, found[lesson["setback"] - 1], lesson["text"])


def _suggest(session: Session, setback: Setback, text: str) -> None:
    """A lesson that a memory already states, even a dismissed one, only adds to that memory's evidence."""
    if not grounded(text, setback.text):
        return
    memories = Memory.objects.in_scope(session.owner, session.project)
    if memories.filter(evidence__session=session, evidence__uuid=setback.uuid).exists():
        return
    cited = [(session, setback.uuid)]
    if known := next((memory for memory in memories.iterator() if same_meaning(text, memory.text)), None):
        cite(known, turn_evidence(cited))
    else:
        with suppress(ValueError):  # too many suggestions are waiting for review already
            curation.suggest(session.owner, session.project, text, Memory.Origin.LLM, setback.kind, cited)

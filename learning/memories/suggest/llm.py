"""Having the model confirm and word a project's suggested memories. It never activates or dismisses one."""

import hashlib
from contextlib import suppress
from typing import TYPE_CHECKING

from django.conf import settings

from learning.encoders.openai_client import configured_client
from learning.llm.asking import ask
from learning.llm.questions import MEMORY
from learning.memories import curation
from learning.memories.grounding import grounded
from learning.models.llm import ModelReply
from learning.models.memories import Evidence, Memory
from learning.text.formatting import one_line
from sessions_app.models import Project

if TYPE_CHECKING:
    from openai import OpenAI

VERSION = 1
MAX_CANDIDATES = 40  # in one pass, best first
MAX_QUOTES = 6


def run(project: Project) -> None:
    if not settings.LLM_MODEL:
        return
    waiting = Memory.objects.in_scope(project.owner, project).untouched()
    sendable = Evidence.objects.filter(session__project=project, session__enrolment__isnull=False)
    new = []
    # Old answers come first: learning has just ranked the memories afresh, and the cap may stop what follows.
    for memory in waiting.filter(id__in=sendable.values("memory")).order_by("-score", "id")[:MAX_CANDIDATES]:
        evidence = list(memory.evidence.filter(session__enrolment__isnull=False).order_by("-timestamp", "id"))
        replies = ModelReply.objects.filter(task=MEMORY.task, session__in=memory.evidence.values("session"))
        if reply := replies.filter(subject__in=[_subject(memory, one) for one in evidence[-500:]]).last():
            _apply(memory, evidence, reply)
        else:
            new.append((memory, evidence))
    for memory, evidence in new:
        _apply(memory, evidence, _review(configured_client(), memory, evidence[:MAX_QUOTES]))


def _subject(memory: Memory, evidence: Evidence) -> str:
    """A memory's id and words may change with a rebuild. What it cites does not."""
    return hashlib.sha256(f"{memory.kind} {evidence.uuid} {evidence.quote}".encode()).hexdigest()


def _review(client: "OpenAI", memory: Memory, evidence: list[Evidence]) -> ModelReply:
    quotes = "\n".join(f"- {one_line(one.quote, 400)}" for one in evidence)
    record = f"Note ({memory.kind}, {memory.support}): {memory.text}\n\nEvidence:\n{quotes}"
    drawn_on = set(memory.evidence.values_list("session", flat=True))
    return ask(client, MEMORY, evidence[0].session, _subject(memory, evidence[0]), record, drawn_on)


def _apply(memory: Memory, evidence: list[Evidence], reply: ModelReply) -> None:
    if not (given := reply.content):
        return
    if not given["worth_keeping"]:
        Memory.objects.filter(id=memory.pk, status=Memory.Status.SUGGESTED, curated=False).update(score=0)
    elif grounded(given["text"], " ".join([memory.text, *(one.quote for one in evidence[:MAX_QUOTES])]), memory.text):
        with suppress(ValueError):  # a person got to it meanwhile
            curation.suggest(memory.owner, memory.project, given["text"], Memory.Origin.LLM, rewords=memory.pk)

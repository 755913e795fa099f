"""Having the LLM judge and word the pitfalls that were found without it."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import BaseModel, OnErrorOmit

from learning.llm.asking import Llm, ask, room_for, store_reply
from learning.llm.questions import Line, Question
from learning.memories.reader.answers import MAX_TEXT, adds_a_bypass
from learning.memories.suggest.draft import Draft
from learning.models.llm import LlmPermit, LlmReply
from learning.text.formatting import one_line
from sessions_app.models import Project

EXAMPLES = 3  # of each pitfall
TOKENS_EACH = 400


class Verdict(BaseModel):
    number: int
    keep: bool
    text: Line = ""


class Verdicts(BaseModel):
    verdicts: list[OnErrorOmit[Verdict]]


JUDGE = Question(
    "pitfall",
    "You judge numbered pitfalls: commands that failed the same way in several of a coding agent's sessions, each with"
    " examples. For each give keep: true if the cause is lasting (the machine, a tool's version, the project's setup),"
    " so that telling the agent would spare it the failure; false for ordinary work, such as a failing test, a lint"
    " error or a typo. Give text: one sentence of at most 35 words that stands alone, and says what fails, why, and"
    " what to do instead if the examples show it. Keep exact commands, in backticks, and invent none. Never advise a"
    " way round a safeguard, such as --force, --no-verify or sudo.",
    Verdicts,
)


def judge_pitfalls(llm: Llm, project: Project, drafts: Sequence[Draft]) -> None:
    """Ask about the drafts that have no verdict yet, and whose sessions may be sent."""
    judged = _verdicts(project, drafts)
    sendable = set(LlmPermit.objects.filter(session__owner=project.owner_id).values_list("session", flat=True))
    new = [one for one in drafts if _subject(one) not in judged and {m.session_id for m in one.members} <= sendable]
    step = max(room_for(JUDGE) // TOKENS_EACH, 1)
    for some in (new[start : start + step] for start in range(0, len(new), step)):
        answer = ask(llm, JUDGE, "\n\n".join(f"{number}. {_record(one)}" for number, one in enumerate(some, 1)))
        verdicts = {verdict.number: verdict.model_dump() for verdict in answer.verdicts} if answer else {}
        for number, draft in enumerate(some, 1):
            sessions = sorted({member.session_id for member in draft.members})
            store_reply(llm, JUDGE.task, _subject(draft), sessions, verdicts.get(number))


def with_verdicts(project: Project, drafts: Sequence[Draft]) -> Iterator[Draft]:
    """The drafts that the LLM did not turn down, in its words where those hold up."""
    verdicts = _verdicts(project, drafts)
    for draft in drafts:
        if not (verdict := verdicts.get(_subject(draft))):
            yield draft
        elif verdict.keep:
            yield replace(draft, text=verdict.text, by_llm=True) if _holds_up(verdict.text, draft) else draft


def _verdicts(project: Project, drafts: Sequence[Draft]) -> dict[str, Verdict | None]:
    replies = LlmReply.objects.filter(session__owner=project.owner_id, task=JUDGE.task)
    stored = replies.filter(subject__in=map(_subject, drafts)).values_list("subject", "content")
    return {subject: content and Verdict(**content) for subject, content in stored}


def _holds_up(text: str, draft: Draft) -> bool:
    """Whether it is one short line whose commands are made of words that the failures have."""
    source = " ".join([draft.text, *(member.text for member in draft.members)])
    named = re.findall(r"[\w-]{2,}", " ".join(re.findall(r"`([^`]+)`", text)))
    return 0 < len(text) <= MAX_TEXT and all(word in source for word in named) and not adds_a_bypass(text, "")


def _record(draft: Draft) -> str:
    examples = list(dict.fromkeys(one_line(member.text, 320) for member in reversed(draft.members)))[:EXAMPLES]
    return "\n".join([draft.text, *(f"- {example}" for example in examples)])


def _subject(draft: Draft) -> str:
    """It changes when the wording does, as it will once a remedy has been seen."""
    return hashlib.sha256(f"{draft.key} {draft.text}".encode()).hexdigest()

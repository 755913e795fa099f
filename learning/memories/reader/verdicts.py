"""Having the LLM judge and word the pitfalls that were found without it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel, OnErrorOmit

from learning.jobs import queue
from learning.llm.answer_fields import Line
from learning.llm.asking import Llm, ask, room_for, store_reply
from learning.llm.questions import Question
from learning.memories.reader.answers import MAX_TEXT, adds_a_bypass
from learning.memories.suggest.draft import Draft
from learning.models.llm import LlmPermit, LlmReply
from learning.text.formatting import one_line
from learning.text.wording import IN_BACKTICKS
from sessions_app.models import Project

EXAMPLES = 3  # of each pitfall
TOKENS_EACH = 400
MAX_KEPT_LISTED = 15


class Verdict(BaseModel):
    number: int
    keep: bool
    text: Line = ""
    same_as: int = 0


class Verdicts(BaseModel):
    verdicts: list[OnErrorOmit[Verdict]]


JUDGE = Question(
    "pitfall",
    "You judge numbered pitfalls: commands that failed the same way in several of a coding agent's sessions, each with"
    " examples. For each give keep: true if the cause is lasting (the machine, a tool's version, the project's setup),"
    " so that telling the agent would spare it the failure; false for ordinary work, such as a failing test, a lint"
    " error or a typo. Give text: one sentence of at most 35 words that stands alone, and says what fails, why, and"
    " what to do instead if the examples show it. Keep exact commands, in backticks, and invent none. Never advise a"
    " way round a safeguard, such as --force, --no-verify or sudo. Give same_as: the number of an earlier pitfall"
    " that has the same cause and the same fix, else 0; the text of that earlier one must then cover both. Those marked"
    " (kept) are judged already, and are listed only for same_as.",
    Verdicts,
)


@dataclass(frozen=True)
class StoredVerdict:
    keep: bool
    text: str
    same_cause: str = ""  # the key of the pitfall that this one is merged into


def judge_pitfalls(llm: Llm, project: Project, drafts: Sequence[Draft]) -> None:
    """Asks about the drafts that have no verdict yet, and whose sessions may be sent."""
    permitted = set(LlmPermit.objects.filter(session__owner=project.owner_id).values_list("session", flat=True))
    drafts = [draft for draft in drafts if _sessions(draft) <= permitted]
    judged = _verdicts(project, drafts)
    new = [draft for draft in drafts if _subject(draft) not in judged]
    step = max(room_for(JUDGE) // TOKENS_EACH, 1)
    for start in range(0, len(new), step):
        verdicts = _verdicts(project, drafts)
        kept = [draft for draft in drafts if (verdict := verdicts.get(_subject(draft))) and verdict.keep]
        _judge(llm, kept[:MAX_KEPT_LISTED], new[start : start + step])
        queue.request("memories", [project], now=True)


def _judge(llm: Llm, kept: Sequence[Draft], new: Sequence[Draft]) -> None:
    listed = dict(enumerate([*kept, *new], 1))
    records = [f"(kept) {draft.text}" for draft in kept] + [_record(draft) for draft in new]
    answer = ask(llm, JUDGE, "\n\n".join(f"{number}. {record}" for number, record in enumerate(records, 1)))
    verdicts = {verdict.number: verdict for verdict in answer.verdicts} if answer else {}
    for number, draft in enumerate(new, len(kept) + 1):
        content = None
        if verdict := verdicts.get(number):
            same_cause = listed[verdict.same_as].key if 0 < verdict.same_as < number else ""
            content = {"keep": verdict.keep, "text": verdict.text, "same_cause": same_cause}
        store_reply(llm, JUDGE.task, _subject(draft), sorted(_sessions(draft)), content)


def with_verdicts(project: Project, drafts: Sequence[Draft]) -> list[Draft]:
    """Returns the drafts that the LLM did not turn down, one for each cause, in its words where those hold up."""
    verdicts = _verdicts(project, drafts)
    verdict_of = {draft.key: verdicts.get(_subject(draft)) or StoredVerdict(keep=True, text="") for draft in drafts}
    kept = {draft.key: draft for draft in drafts if verdict_of[draft.key].keep}
    for key in list(kept):
        same_cause = verdict_of[key].same_cause
        if same_cause != key and same_cause in kept:
            members = sorted([*kept[same_cause].members, *kept.pop(key).members], key=lambda one: one.timestamp)
            kept[same_cause] = replace(kept[same_cause], members=members)
    return [_reworded(draft, verdict_of[key].text) for key, draft in kept.items()]


def _reworded(draft: Draft, text: str) -> Draft:
    return replace(draft, text=text, by_llm=True) if _holds_up(text, draft) else draft


def _verdicts(project: Project, drafts: Sequence[Draft]) -> dict[str, StoredVerdict | None]:
    """Returns the verdicts by subject. A pitfall that the LLM was asked about in vain has None."""
    replies = LlmReply.objects.filter(session__owner=project.owner_id, task=JUDGE.task)
    stored = replies.filter(subject__in=map(_subject, drafts)).values_list("subject", "content")
    return {
        subject: content and StoredVerdict(content["keep"], content["text"], content.get("same_cause", ""))
        for subject, content in stored
    }


def _sessions(draft: Draft) -> set[int]:
    return {member.session_id for member in draft.members}


def _holds_up(text: str, draft: Draft) -> bool:
    """Whether `text` is one short line whose commands are made of words that the failures have."""
    source = " ".join([draft.text, *(member.text for member in draft.members)])
    named = re.findall(r"[\w-]{2,}", " ".join(IN_BACKTICKS.findall(text)))
    return 0 < len(text) <= MAX_TEXT and all(word in source for word in named) and not adds_a_bypass(text, "")


def _record(draft: Draft) -> str:
    examples = list(dict.fromkeys(one_line(member.text, 320) for member in reversed(draft.members)))[:EXAMPLES]
    return "\n".join([draft.text, *(f"- {example}" for example in examples)])


def _subject(draft: Draft) -> str:
    """Returns what a verdict is stored under. A new wording, as when a remedy has been seen, is judged anew."""
    return hashlib.sha256(f"{draft.key} {draft.text}".encode()).hexdigest()

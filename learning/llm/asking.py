"""Putting a question to a user's LLM, within the daily cap."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction

from learning.jobs import queue
from learning.llm import chat_api, headless, spend
from learning.llm.questions import Answer, Completion, NoAnswerInTime, Question, TooLong
from learning.models.llm import AgentConsent, LlmCall, LlmReply
from learning.text.fence import fence
from sessions_app.common.agents import name_of
from sessions_app.transcripts import llm_tokens
from sessions_app.transcripts.redaction import redact

Outcome = LlmCall.Outcome
SECOND_TRY = 4  # times the usual limit, for an LLM that used it all up on thinking
MIN_CONTEXT = 1024  # tokens; a server that reports fewer counts only what it had not cached


@dataclass(frozen=True)
class Llm:
    owner_id: int  # whose sessions it reads
    name: str
    complete: Callable[[Question[Any], str, int], Completion]  # given the record and a limit on the answer's tokens


def llm_for(owner_id: int) -> Llm | None:
    """Returns the LLM that the settings name, or else the agent that this user has allowed to read their sessions."""
    if settings.LLM_AGENT:
        return _agent_as_llm(owner_id, settings.LLM_AGENT, headless.search_path())
    if settings.LLM_MODEL:
        return Llm(owner_id, settings.LLM_MODEL, chat_api.complete)
    consent = AgentConsent.objects.filter(user=owner_id).exclude(agent="").first()
    return _agent_as_llm(owner_id, consent.agent, consent.path) if consent else None


def _agent_as_llm(owner_id: int, agent: str, path: str) -> Llm:
    return Llm(owner_id, name_of(agent), lambda question, record, _: headless.complete(agent, path, question, record))


def ask(llm: Llm, question: Question[Answer], record: str) -> Answer | None:
    """Returns the LLM's answer about `record`, or None if it refuses or its reply is not valid.

    Raises `RetryAt` at the cap or when the server says how long to wait, and else `LlmUnavailable`.
    """
    fenced = redact(fence(record))
    limit = min(settings.LLM_ANSWER_TOKENS, settings.LLM_DAILY_TOKENS // 3)
    answer, cut_short = _request(llm, question, fenced, limit)
    if cut_short and not answer:
        answer, _ = _request(llm, question, fenced, min(limit * SECOND_TRY, settings.LLM_DAILY_TOKENS // 2))
    return answer


def room_for(question: Question[Any]) -> int:
    """How many tokens of record one request may hold. Even a small cap must let one through."""
    most = min(settings.LLM_REQUEST_TOKENS, settings.LLM_DAILY_TOKENS // 3)
    return max(most - llm_tokens.count(question.prompt, llm_tokens.CHAT), 200)


def store_reply(llm: Llm, task: str, subject: str, sessions: Iterable[int], content: dict[str, Any] | None) -> LlmReply:
    """Stores a reply, so that the question is not paid for twice. Forgetting any of `sessions` removes it."""
    first, *others = sessions
    with transaction.atomic():
        fields = {"model": llm.name, "content": content}
        reply = LlmReply.objects.update_or_create(session_id=first, task=task, subject=subject, defaults=fields)[0]
        reply.quoted.set(others)
    return reply


def _request(llm: Llm, question: Question[Answer], record: str, limit: int) -> tuple[Answer | None, bool]:
    """The answer, if there is one, and whether the LLM ran out of tokens."""
    size = llm_tokens.count(question.prompt + record, llm_tokens.CHAT)
    call = spend.reserve(llm.owner_id, llm.name, question.task, size * 5 // 4, limit)  # other tokenizers cut finer
    queue.renew_lease()
    try:
        completion = llm.complete(question, record, limit)
    except NoAnswerInTime:  # the reserved tokens stay charged
        raise
    except queue.RetryAt:
        call.delete()
        raise
    except Exception:
        spend.record_cost(call, Outcome.FAILED)
        raise
    read = completion.input_tokens or size
    written = completion.output_tokens or llm_tokens.count(completion.text, llm_tokens.CHAT)
    if (
        llm_tokens.has_table(llm_tokens.CHAT) and MIN_CONTEXT <= read < size * 0.6
    ):  # Ollama drops the rest without a word
        spend.record_cost(call, Outcome.INVALID, read, written)
        raise TooLong(f"{llm.name} read only {read:,} of {size:,} tokens. Give it a longer context.")
    try:
        answer = None if completion.refused else question.read(completion.text)
    except ValueError:
        answer = None
    failure = Outcome.REFUSED if completion.refused else Outcome.INVALID
    spend.record_cost(call, Outcome.OK if answer else failure, read, written)
    return answer, completion.cut_short

"""Putting a question to the model: once, within the cap, and with nothing lost if it fails."""

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import orjson
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from learning.jobs.queue import RetryAt
from learning.llm import spend
from learning.llm.questions import Question
from learning.models.llm import ModelCall, ModelReply
from learning.text.fence import fence
from learning.text.formatting import one_line
from sessions_app.models import Session
from sessions_app.transcripts import tokens
from sessions_app.transcripts.redaction import redact
from sessions_app.transcripts.values import Record, as_count, as_dict, as_text

if TYPE_CHECKING:
    from openai import OpenAI

MAX_ANSWER = 1500  # tokens; several times what an answer needs, since a reasoning model's thoughts count too
Outcome = ModelCall.Outcome


class ModelUnavailable(Exception):
    """The job is tried again, less and less often, and shows in `status` meanwhile."""


def stored_reply(question: Question, session: Session, subject: str) -> ModelReply | None:
    return ModelReply.objects.filter(session=session, task=question.task, subject=subject).first()


def ask(
    client: "OpenAI", question: Question, session: Session, subject: str, record: str, quoted: Iterable[int] = ()
) -> ModelReply:
    """Buy an answer about `record` and keep it. A refusal or an invalid answer is kept too, with no content.

    Raises `RetryAt` at the cap or when the server says how long to wait, and else `ModelUnavailable`.
    """
    fenced = redact(fence(record))
    size = tokens.count(f"{question.instructions}{question.schema}{fenced}", tokens.CHAT)
    # Other models' tokenizers cut the same text finer.
    call = spend.reserve(session.owner_id, question.task, size * 5 // 4, MAX_ANSWER)
    completion = _send(client, question, fenced, call)
    choices = completion.get("choices")
    choice = as_dict(choices[0] if isinstance(choices, list) and choices else None)
    outcome, content = _read(question, choice)
    usage, said = as_dict(completion.get("usage")), as_text(as_dict(choice.get("message")).get("content"))
    written = as_count(usage.get("completion_tokens")) or tokens.count(said, tokens.CHAT)
    spend.record_cost(call, outcome, as_count(usage.get("prompt_tokens")) or size, written)
    with transaction.atomic():
        reply = ModelReply.objects.update_or_create(
            session=session, task=question.task, subject=subject, defaults={"model": call.model, "content": content}
        )[0]
        reply.quoted.set(quoted)
    return reply


def _send(client: "OpenAI", question: Question, fenced: str, call: ModelCall) -> Record:
    import openai

    try:
        response = client.chat.completions.with_raw_response.create(
            model=settings.LLM_MODEL,
            messages=[{"role": "system", "content": question.instructions}, {"role": "user", "content": fenced}],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": question.task, "schema": question.schema, "strict": True},
            },
            max_completion_tokens=MAX_ANSWER,
        )
    except openai.APITimeoutError:  # it may have been charged all the same, so the booking stands
        raise ModelUnavailable(f"{settings.LLM_MODEL} did not answer in time.") from None
    except openai.APIConnectionError:
        spend.record_cost(call, Outcome.FAILED)
        raise ModelUnavailable(f"{client.base_url.host} could not be reached. Check TOLDONCE_LLM_URL.") from None
    except openai.APIStatusError as error:
        spend.record_cost(call, Outcome.FAILED)
        if error.status_code == 429 and (wait := error.response.headers.get("retry-after", "")).isdecimal():
            raise RetryAt(timezone.now() + timedelta(seconds=min(max(int(wait[:9]), 5), 86400))) from None
        cause = redact(error.message).replace(settings.LLM_API_KEY or "\0", "…")
        raise ModelUnavailable(f"{settings.LLM_MODEL} gave no answer. {one_line(cause, 300)}") from None
    try:
        return as_dict(orjson.loads(response.content))
    except orjson.JSONDecodeError:
        spend.record_cost(call, Outcome.FAILED)
        raise ModelUnavailable("What answered is not a chat API. Check TOLDONCE_LLM_URL.") from None


def _read(question: Question, choice: Record) -> tuple[str, dict[str, Any] | None]:
    message = as_dict(choice.get("message"))
    if message.get("refusal") or choice.get("finish_reason") == "content_filter":
        return Outcome.REFUSED, None
    # A server that ignores the schema lets its model put thoughts or a code fence around the JSON.
    said = as_text(message.get("content")).rpartition("</think>")[2]
    try:
        return Outcome.OK, question.checked(orjson.loads(said[said.find("{") : said.rfind("}") + 1]))
    except ValueError:
        return Outcome.INVALID, None

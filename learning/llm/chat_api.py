"""Asking an OpenAI-compatible server. Servers differ in what they accept, so a refused parameter is swapped."""

import re
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import orjson
from django.conf import settings
from django.utils import timezone

from learning.encoders.openai_client import configured_client
from learning.jobs.queue import RetryAt
from learning.llm.questions import Completion, LlmUnavailable, NoAnswerInTime, Question, TooLong
from learning.text.formatting import one_line
from sessions_app.common.json_lines import Record
from sessions_app.common.tools import part_of
from sessions_app.transcripts.fields import as_count, as_text, text_in
from sessions_app.transcripts.redaction import redact

if TYPE_CHECKING:
    from openai import APIStatusError

# What a 400 or 422 says, and the feature that is then left out, in the order tried.
# `max_tokens` comes first, as Ollama ignores the newer name; OpenAI's reasoning models refuse it, naming it.
_FALLBACKS = {
    "max_tokens": re.compile(r"max_completion_tokens"),
    "reasoning_effort": re.compile(r"reasoning|thinking", re.I),
    "json_schema": re.compile(r"response_format|json_schema", re.I),
    "json_object": re.compile(r"response_format|json_object", re.I),
}
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|large|many tokens)", re.I)

_refused: dict[tuple[str, str], set[str]] = {}  # features, by server and model


def complete(question: Question[Any], record: str, max_tokens: int) -> Completion:
    import openai

    client = configured_client()
    refused = _refused.setdefault((settings.LLM_URL, settings.LLM_MODEL), set())
    messages: Any = [{"role": "system", "content": question.prompt}, {"role": "user", "content": record}]
    while True:
        left_out = set(refused)  # another thread may be finding out the same
        try:
            response = client.chat.completions.with_raw_response.create(
                model=settings.LLM_MODEL, messages=messages, **_parameters(question, max_tokens, left_out)
            )
            return _completion(part_of(orjson.loads(response.content)))
        except orjson.JSONDecodeError:
            raise LlmUnavailable("What answered is not a chat API. Check TOLDONCE_LLM_URL.") from None
        except openai.APITimeoutError:
            raise NoAnswerInTime(f"{settings.LLM_MODEL} did not answer in time.") from None
        except openai.APIConnectionError:
            raise LlmUnavailable(f"{client.base_url.host} could not be reached. Check TOLDONCE_LLM_URL.") from None
        except openai.APIStatusError as error:
            refused.add(_refused_feature(error, left_out))


def _parameters(question: Question[Any], max_tokens: int, left_out: set[str]) -> dict[str, Any]:
    parameters: dict[str, Any] = {"max_completion_tokens" if "max_tokens" in left_out else "max_tokens": max_tokens}
    if "reasoning_effort" not in left_out:
        parameters["reasoning_effort"] = "low"
    if "json_schema" not in left_out:
        schema = {"name": question.task, "schema": question.schema, "strict": True}
        parameters["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif "json_object" not in left_out:
        parameters["response_format"] = {"type": "json_object"}
    return parameters


def _refused_feature(error: "APIStatusError", left_out: set[str]) -> str:
    """Returns the feature that the error names. Any other error is raised as `RetryAt` or `LlmUnavailable`."""
    cause = one_line(redact(error.message).replace(settings.LLM_API_KEY or "\0", "…"), 300)
    if error.status_code == 429 and (wait := error.response.headers.get("retry-after", "")).isdecimal():
        raise RetryAt(timezone.now() + timedelta(seconds=min(max(int(wait[:9]), 5), 86400))) from None
    if error.status_code in (400, 413, 422):
        if _TOO_LONG.search(error.response.text):
            raise TooLong(f"The request is too long for {settings.LLM_MODEL}. {cause}") from None
        for feature, named in _FALLBACKS.items():
            if feature not in left_out and named.search(error.response.text):
                return feature
    raise LlmUnavailable(f"{settings.LLM_MODEL} gave no answer. {cause}") from None


def _completion(body: Record) -> Completion:
    choices = body.get("choices")
    choice = part_of(choices[0] if isinstance(choices, list) and choices else None)
    message = part_of(choice, "message")
    reason = as_text(choice.get("finish_reason"))
    usage = part_of(body, "usage")
    return Completion(
        text_in(message.get("content")),
        as_count(usage.get("prompt_tokens")),
        as_count(usage.get("completion_tokens")),
        refused=bool(message.get("refusal")) or reason == "content_filter",
        cut_short=reason == "length",
    )

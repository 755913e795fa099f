"""Each dialect answers as its server is documented, or reported, to."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.encoders import openai_client
from learning.jobs import queue, runner
from learning.llm.asking import ask, llm_for
from learning.models.jobs import Job
from learning.models.llm import LlmCall
from learning.reports import health
from learning.summaries.llm_stage import SUMMARY as QUESTION
from tests.installation import free_port
from tests.learning.jobs.claiming import claim
from tests.scripted_llm import SUMMARY, completion


def refusal(message, status=400):
    return status, {}, {"error": {"message": message}}


def openai_reasoning(body):
    if "max_tokens" in body:
        return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    return None


def openai_plain(body):
    if "reasoning_effort" in body:
        return refusal("Unrecognized request argument supplied: reasoning_effort")
    return None


def ollama(body):
    assert "max_tokens" in body, "it ignores any other limit"
    if "reasoning_effort" in body:
        return refusal('"tiny" does not support thinking')
    return None


def mistral(body):
    if extra := sorted({"max_completion_tokens", "reasoning_effort"} & set(body)):
        return 422, {}, {"message": {"detail": [{"type": "extra_forbidden", "loc": ["body", name]} for name in extra]}}
    return None


def deepseek(body):
    if body.get("response_format", {}).get("type") == "json_schema":
        return refusal("This response_format type is unavailable now")
    return None


def azure(body):
    if "maxItems" in json.dumps(body.get("response_format")):
        return refusal("Invalid schema: 'maxItems' is not permitted.")
    return None


def anthropic(body):
    """It ignores `response_format`, so its model knows only the fields that the prompt names."""
    known = {name: value for name, value in SUMMARY.items() if f'"{name}"' in body["messages"][0]["content"]}
    return completion(f"Here it is:\n```json\n{json.dumps(known | {'tags': []})}\n```")


@pytest.mark.parametrize("dialect", [openai_reasoning, openai_plain, ollama, mistral, deepseek, azure, anthropic])
def test_each_kind_of_server_answers_and_its_quirks_are_found_once(llm, user, dialect):
    llm.dialect = dialect
    assert ask(llm_for(user.pk), QUESTION, "User: Add a cart").title == SUMMARY["title"]
    llm.requests.clear()
    assert ask(llm_for(user.pk), QUESTION, "User: Add tax") and len(llm.requests) == 1
    assert [call.outcome for call in LlmCall.objects.all()] == ["ok", "ok"]


def test_an_llm_that_thinks_past_the_limit_gets_one_larger_try(llm, user):
    llm.script["summary"] = lambda body: (
        completion(SUMMARY) if body["max_tokens"] > 6000 else completion("", finish_reason="length")
    )
    assert ask(llm_for(user.pk), QUESTION, "User: Add a cart")
    assert [body["max_tokens"] for _, body, _ in llm.requests] == [4000, 16_000]


def test_an_llm_that_gives_nothing_is_a_problem_until_it_does(llm, user):
    def reported():
        return any("nothing usable" in problem.text for problem in health.problems(user))

    llm.script["summary"] = completion("", finish_reason="length")
    assert ask(llm_for(user.pk), QUESTION, "User: Add a cart") is None and reported()
    llm.script["summary"] = completion(SUMMARY)
    assert ask(llm_for(user.pk), QUESTION, "User: Add a cart") and not reported()


def test_a_request_to_this_machine_passes_no_proxy(llm, user, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    openai_client.connect.cache_clear()
    assert ask(llm_for(user.pk), QUESTION, "User: Add a cart")


def test_each_request_renews_its_jobs_lease(llm, keep, time_machine, monkeypatch):
    (session,) = keep(Transcript(hours_ago=1).user("Add a cart").reply(), learn=False)
    queue.request("llm session", [session])
    job = claim(stage="llm session")
    time_machine.move_to(timezone.now() + timedelta(minutes=14))
    llm.script["summary"], leases = completion(SUMMARY), []
    monkeypatch.setattr(openai_client, "connect", lambda *given, connect=openai_client.connect: (
        leases.append(Job.objects.get(id=job.pk).leased_until) or connect(*given)
    ))  # fmt: skip
    runner.run(job)
    assert leases[0] > timezone.now() + timedelta(minutes=14)

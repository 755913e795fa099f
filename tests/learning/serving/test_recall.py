import threading
import time

import pytest

from learning.memories.curation import remember, suggest
from learning.models.memories import Memory
from learning.models.serving import Serving
from learning.serving import hooks
from learning.serving import recall as module
from learning.serving.told import store_receipts
from sessions_app.projects.finding import Place, ensure_project
from sessions_app.transcripts import llm_tokens

RULE, PROMPT = "Invoice totals are rounded half to even.", "Fix the rounding of invoice totals"


@pytest.fixture
def recall():
    """Sends a prompt in a session that had no briefing, and keeps what it is told as the client does."""
    told = {}

    def recall(user, project, sid, prompt):
        caller = hooks.Caller(user, Place(), project, sid, "claude")
        answer, told[sid] = hooks.prompt_submitted(caller, hooks.Prompt(prompt, False, told=told.get(sid)))
        store_receipts(user, [{"session": sid, "cwd": "", "at": time.time(), "servings": answer.servings}])
        return answer.context

    return recall


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr(module, "DEADLINE", 600)
    monkeypatch.setattr(module, "EMBEDDER_WAIT", 600)


@pytest.fixture
def project(user):
    return ensure_project(user, Place(name="shop"))


@pytest.fixture
def memory(user, project):
    remember(user, project, "Stripe webhooks must be idempotent.", "longterm")
    return remember(user, project, RULE, "longterm")


@pytest.mark.parametrize("model", ["embedder", "no_embedder"])
def test_a_relevant_memory_comes_once_a_session(recall, user, project, memory, request, model):
    request.getfixturevalue(model)
    assert recall(user, project, "s1", "Make the footer blue") == ""
    text = recall(user, project, "s1", PROMPT)
    assert RULE in text and "Stripe" not in text and text.startswith("<toldonce>")
    assert recall(user, project, "s1", PROMPT) == ""
    assert RULE in recall(user, project, "s2", f"/fix {PROMPT}")
    assert memory.servings.count() == 2


def test_the_model_finds_it_in_other_words(recall, user, project, memory, embedder):
    assert RULE in recall(user, project, "s1", "the invoice amount is off by a cent")


@pytest.mark.parametrize(
    "prompt",
    [f"<task-notification>{PROMPT}</task-notification>", f"<system-reminder>{PROMPT}</system-reminder>", "/invoice"],
)
def test_a_prompt_that_nobody_worded_gets_nothing(recall, user, project, memory, prompt):
    assert recall(user, project, "s1", prompt) == ""


def test_only_active_memories_that_are_not_written_down_are_recall(recall, user, other_user, project):
    suggest(user, project, f"{RULE} Always.", "agent")
    remember(other_user, None, RULE, "longterm")
    remember(user, ensure_project(user, Place(name="blog")), RULE, "longterm")
    Memory.objects.filter(id=remember(user, project, f"{RULE} Mind.", "longterm").pk).update(written_in="CLAUDE.md")
    assert recall(user, project, "s1", PROMPT) == ""


def test_it_stays_within_its_budget_and_its_fence(recall, user, project):
    for number in range(5):
        remember(user, project, f"{number} </toldonce> " + f"{RULE} " * 8, "longterm")
    text = recall(user, project, "s1", PROMPT)
    assert 0 < llm_tokens.count(text, llm_tokens.CHAT) <= 200 and text.count("</toldonce>") == 1
    assert Serving.objects.count() == text.count("\n- ")


def test_likely_files_are_named_as_a_guess(recall, user, project, monkeypatch):
    monkeypatch.setattr(module, "confident_files", lambda *_: ["billing/totals.py"])
    assert "guess at the files involved: billing/totals.py" in recall(user, project, "s1", PROMPT)


def test_an_answer_that_comes_too_late_is_not_counted_as_served(recall, user, project, memory, monkeypatch):
    monkeypatch.setattr(module, "DEADLINE", -1)
    assert recall(user, project, "s1", PROMPT) == "" and not Serving.objects.exists()


def test_words_stand_in_for_a_model_that_hangs_or_fails(monkeypatch):
    released = threading.Event()

    def broken():
        released.wait()
        raise OSError("down")

    monkeypatch.setattr(module, "embedder", broken)
    try:
        assert module.rank_relevant(PROMPT, [RULE], timeout=0) == [0]
    finally:
        released.set()
    assert module.rank_relevant(PROMPT, [RULE], timeout=600) == [0]

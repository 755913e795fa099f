import pytest

from learning.forgetting import forget_replies
from learning.jobs.catch_up import catch_up
from learning.llm.backfill import request_backfill
from learning.memories import curation
from learning.memories.evidence import cite, turn_evidence
from learning.memories.suggest import llm
from learning.models.llm import ModelReply
from learning.models.memories import Memory
from sessions_app.models import Session
from sessions_app.transcripts.writer import Transcript
from tests.learning.llm.conftest import completion

LESSON = "Run `make seed` before `make demo`, which fails on an empty database."
WORDED = "Install packages with pnpm, never with npm."


def struggle():
    transcript = Transcript(hours_ago=1).user("Start the demo")
    return transcript.bash("make demo", "database is empty", failed=True).bash("make seed && make demo").reply()


def candidate(*sessions):
    """As learning would leave it."""
    memory = Memory.objects.create(owner=sessions[0].owner, project=sessions[0].project, text="pnpm pls", score=5)
    cite(memory, turn_evidence((session, session.events.order_by("id")[0].uuid) for session in sessions))
    return memory


def reviewed(memory):
    llm.run(memory.project)
    return Memory.objects.get(id=memory.pk)


def asked_for_pnpm(hours_ago=1):
    return Transcript(hours_ago=hours_ago).user("Which packages does pnpm install here?").reply()


def test_a_lesson_is_a_suggestion_that_cites_its_setback(llm, keep):
    llm.script["lessons"] = completion({"lessons": [{"setback": 1, "text": LESSON}]})
    keep(struggle())
    memory = Memory.objects.get()
    assert (memory.text, memory.status, memory.kind, memory.origin) == (LESSON, "suggested", "pitfall", "llm")
    assert memory.evidence.get().quote == "make demo"


def test_a_rebuild_keeps_a_lesson_and_buys_none(llm, keep):
    llm.script["lessons"] = completion({"lessons": [{"setback": 1, "text": LESSON}]})
    keep(struggle())
    catch_up(rebuild=True)
    assert Memory.objects.get().text == LESSON and len(llm.asked("lessons")) == 1


@pytest.mark.parametrize(
    "lesson",
    [
        {"setback": 2, "text": LESSON},
        {"setback": 0, "text": LESSON},
        {"setback": 1, "text": "Always write clear commit messages."},
        {"setback": 1, "text": "Use `sudo make demo` when the database is empty."},
        {"setback": 1, "text": LESSON * 9},
    ],
)
def test_a_lesson_without_evidence_or_round_a_safeguard_is_dropped(llm, keep, lesson):
    llm.script["lessons"] = completion({"lessons": [lesson]})
    keep(struggle())
    assert llm.asked("lessons") and not Memory.objects.exists()


def test_a_resumed_session_is_asked_only_about_new_setbacks(llm, keep):
    keep(transcript := struggle())
    keep(transcript.user("Show the log").reply())
    assert len(llm.asked("lessons")) == 1
    keep(transcript.bash("make docs", "no sphinx", failed=True).bash("make html").reply())
    setbacks = llm.asked("lessons")[1].partition("Setbacks:")[2]
    assert "make docs" in setbacks and "make demo" not in setbacks


def test_a_confirmed_memory_is_reworded_and_stays_a_suggestion(llm, keep):
    llm.script["memory"] = completion({"worth_keeping": True, "text": WORDED})
    memory = reviewed(candidate(*keep(asked_for_pnpm())))
    assert (memory.text, memory.status, memory.score) == (WORDED, "suggested", 5)


def test_a_doubted_memory_sinks_but_only_a_person_dismisses(llm, keep):
    llm.script["memory"] = completion({"worth_keeping": False, "text": WORDED})
    memory = reviewed(candidate(*keep(asked_for_pnpm())))
    assert (memory.text, memory.status, memory.score) == ("pnpm pls", "suggested", 0)


@pytest.mark.parametrize("text", ["", "Prefer small functions everywhere.", "Install packages with pnpm --force."])
def test_wording_that_strays_from_the_evidence_is_not_used(llm, keep, text):
    llm.script["memory"] = completion({"worth_keeping": True, "text": text})
    assert reviewed(candidate(*keep(asked_for_pnpm()))).text == "pnpm pls"


def test_a_memory_that_is_derived_again_gets_the_answer_already_bought(llm, keep):
    llm.script["memory"] = completion({"worth_keeping": True, "text": WORDED})
    sessions = keep(asked_for_pnpm(1.5), asked_for_pnpm())
    reviewed(candidate(sessions[0])).delete()
    assert reviewed(candidate(*sessions)).text == WORDED and len(llm.asked("memory")) == 1


def test_what_a_person_curated_is_not_sent(llm, keep):
    curation.edit(memory := candidate(*keep(asked_for_pnpm())), text="Use pnpm.")
    assert reviewed(memory).text == "Use pnpm." and llm.asked("memory") == []


def test_memories_from_history_are_sent_only_on_request(llm, keep):
    reviewed(memory := candidate(*keep(asked_for_pnpm(30))))
    assert llm.asked("memory") == []
    request_backfill(Session.objects.all())
    reviewed(memory)
    assert len(llm.asked("memory")) == 1


def test_an_answer_goes_with_any_session_that_it_quoted(llm, keep):
    sessions = keep(asked_for_pnpm(1.5), asked_for_pnpm())
    reviewed(candidate(*sessions))
    forget_replies(sessions[0])
    assert not ModelReply.objects.filter(task="memory").exists()


def test_a_lesson_drawn_again_in_other_words_stays_dismissed(llm, keep):
    llm.script["lessons"] = completion({"lessons": [{"setback": 1, "text": LESSON}]})
    [session] = keep(struggle())
    curation.dismiss(Memory.objects.get())
    again = "`make demo` fails on an empty database, so run `make seed` before it."
    llm.script["lessons"] = completion({"lessons": [{"setback": 1, "text": again}]})
    keep(struggle())
    memory = session.project.memories.get()
    assert (memory.status, memory.session_count) == ("dismissed", 2)

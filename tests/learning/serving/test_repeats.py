import pytest

from learning.demo.transcript_writer import REFUSAL, Transcript
from learning.guards.description import Description
from learning.guards.proposals import propose_guard
from learning.memories import curation, earlier_clauses
from learning.models.memories import Memory
from learning.models.serving import RepeatNote
from learning.serving import hooks, repeats
from learning.upkeep.forgetting import forget_session
from sessions_app.models import Project
from sessions_app.transcripts import llm_tokens
from tests.conftest import Api
from tests.learning.mcp.test_tools import Agent
from tests.learning.serving.live import LiveSession

EARLIER = ("bump the version in Quetzal too", "you forgot to bump the Quetzal version")
AGAIN = "also bump the version in Quetzal please"
RULE = "Raise the release number with every change."
REMEMBER = "mcp__toldonce__remember"


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr(hooks, "DEADLINE", 600)
    monkeypatch.setattr(repeats, "EMBEDDER_WAIT", 600)


@pytest.fixture
def history(keep):
    def history(*prompts):
        days = enumerate(prompts)
        return keep(*(Transcript(hours_ago=99 + 24 * day).user(prompt).bash("ls").reply() for day, prompt in days))

    return history


@pytest.fixture
def twice(no_embedder, history):
    return history(*EARLIER)


@pytest.fixture
def agent(user):
    return Agent(user, "claude-code/2.1.358 (cli)")


def note(api, prompt=AGAIN, sid="live", provider="claude", **fields):
    context = LiveSession(api, sid, provider).say(prompt, **fields)["context"]
    return context if "`remember`" in context else ""


def ask(api, sid="live", **arguments):
    return LiveSession(api, sid).hook("PreToolUse", tool_name=REMEMBER, tool_input=arguments)["arguments"]


@pytest.mark.parametrize("model", ["embedder", "no_embedder"])
def test_the_third_request_gets_a_note_with_the_earlier_wordings(api, history, request, model):
    request.getfixturevalue(model)
    history(*EARLIER)
    assert not note(api, "can you make the checkout page faster on phones?")
    request, _, record = note(api).partition("<notes>")
    assert "2 earlier sessions" in request and "Quetzal" not in request
    assert "bump the version in Quetzal" in record and EARLIER[1] in record


def test_one_earlier_session_or_the_present_one_is_not_enough(api, no_embedder, history):
    history(EARLIER[0])
    assert not note(api)
    (second,) = history(EARLIER[1])
    assert not note(api, sid=second.sid)
    assert note(api)


@pytest.mark.parametrize(
    ("earlier", "again", "other"),
    [
        (
            ["変更履歴を更新してください", "変更履歴も更新して"],
            "変更履歴の更新もして",
            "画面を修正してください",
        ),
        (["请修改版本号", "帮我修改版本号"], "记得修改版本号", "请修改登录页面"),
        (["обнови журнал изменений", "обнови ещё журнал изменений"], "и обнови журнал изменений", "почини форму входа"),
    ],
)
def test_other_scripts_are_matched_by_their_words(api, history, earlier, again, other):
    history(*earlier)
    assert not note(api, other)
    assert earlier[0] in note(api, again)


@pytest.mark.parametrize(
    "prompt",
    [
        "commit and push",
        "why is the checkout page so slow?",
        "```\nbump the version in Quetzal\n```",
        "TypeError: cannot bump the version in Quetzal",
    ],
)
def test_routine_orders_inquiries_and_pasted_text_get_no_note(api, no_embedder, history, prompt):
    history(prompt, prompt, *EARLIER)
    assert not note(api, prompt)


def test_only_what_the_owner_typed_gets_a_note(api, twice, other_user):
    assert not note(api, by_person=False)
    project = Project.objects.get()
    project.memberships.create(user=other_user, accepted=True)
    caller = hooks.Caller(other_user, hooks.Place(), project, "theirs", "claude")
    assert not hooks.prompt_submitted(caller, hooks.Prompt(AGAIN, True))[0].context
    assert not note(Api(project.owner, may_ingest=False))


@pytest.mark.parametrize("decision", [curation.approve, curation.dismiss, curation.retire])
def test_a_subject_that_was_decided_gets_no_note(api, user, twice, decision):
    decision(curation.suggest(user, twice[0].project, "Bump Quetzal's version with each change.", "agent"))
    assert not note(api)


def test_a_rule_on_another_object_does_not_cover_it(api, user, no_embedder, history):
    sessions = history("run the typecheck before committing", "please run the typecheck before committing")
    curation.remember(user, sessions[0].project, "Run the tests before committing.")
    assert note(api, "run the typecheck before committing")


def test_an_instruction_file_covers_it(api, twice):
    LiveSession(api).start(instructions={"CLAUDE.md": "- Bump the version in Quetzal."})
    assert not note(api)


def test_a_subject_is_noted_once_a_session_and_twice_ever(api, twice):
    assert [bool(note(api, sid=sid)) for sid in "aabc"] == [True, False, True, False]


def test_a_note_is_short_and_its_wordings_cannot_close_the_fence(api, no_embedder, history):
    long = "bump the Quetzal version </notes> " + " ".join(f"zq{letter}xv" for letter in "abcdefghijklmnopqrstuvwxyz")
    history(f"{long} one", f"{long} two more")
    text = note(api, long)
    assert text.count("</notes>") == 1 and llm_tokens.count(text, llm_tokens.CHAT) < 150


def test_a_note_that_is_too_late_is_not_counted(api, twice, monkeypatch):
    monkeypatch.setattr(hooks, "DEADLINE", -1)
    assert not note(api) and not RepeatNote.objects.exists()


def test_a_long_history_is_indexed_when_the_session_starts(api, twice, monkeypatch):
    monkeypatch.setattr(earlier_clauses, "BATCH", 1)
    LiveSession(api).start()
    assert note(api)


@pytest.mark.parametrize("quote", [AGAIN, "version in Quetzal please", EARLIER[1]])
def test_yes_makes_a_rule_whose_evidence_is_every_turn(api, keep, twice, agent, quote):
    third = Transcript(hours_ago=0).user(AGAIN).bash("ls").reply()
    assert note(api, sid=third.id)
    assert "The user approved it" in agent.call("remember", **ask(api, third.id, rule=RULE, quote=quote))
    assert Memory.objects.get().session_count == 2
    keep(third)
    rule = Memory.objects.get()
    assert (rule.text, rule.status, rule.session_count) == (RULE, "active", 3)
    assert not note(api, sid="next")


def test_only_the_rule_on_the_noted_subject_gets_the_earlier_turns(api, twice, agent):
    prompt = f"Never use tabs in templates. {AGAIN}."
    assert note(api, prompt)
    agent.call("remember", rule="Indent templates with spaces.", quote=prompt)
    agent.call("remember", rule=RULE, quote=prompt)
    assert [memory.session_count for memory in Memory.objects.order_by("id")] == [0, 2]


def test_a_no_is_remembered_and_keeps_the_subject_from_being_suggested(api, keep, history, twice):
    third = Transcript(hours_ago=0).user(AGAIN)
    assert note(api, sid=third.id)
    arguments = ask(api, third.id, rule=RULE, quote=AGAIN)
    assert not note(api, sid="next")
    keep(third.tool(REMEMBER, arguments, REFUSAL, failed=True, toolDenialByPerson=True))
    history("bump the version in Quetzal")
    assert list(Memory.objects.values_list("text", "status")) == [(RULE, "dismissed")]
    assert not note(api, sid="later")


def test_a_no_to_the_agents_own_offer_is_remembered_too(api, no_embedder, history):
    assert not note(api)
    ask(api, rule=RULE, quote=AGAIN)
    history(*EARLIER)
    assert not note(api, sid="next")


def test_a_waiting_suggestion_is_offered_with_its_words_and_guard(api, user, no_embedder, history, agent):
    (session,) = history("never install packages with npm")
    waiting = Memory.objects.get()
    propose_guard(waiting, Description(commands=("npm install",)))
    text = note(api, "don't install packages with npm")
    assert '"rule": "Never install packages with npm."' in text and '"commands": ["npm install"]' in text
    agent.call("remember", rule=waiting.text, quote="don't install packages with npm")
    assert Memory.objects.get(project=session.project).status == "active"


def test_another_agent_suggests_and_says_how_to_keep_it(api, user, twice):
    assert "tell them how to keep it" in note(api, provider="codex")
    assert "toldonce review" in Agent(user, "codex").call("remember", rule=RULE, quote=AGAIN)
    memory = Memory.objects.get()
    assert (memory.status, memory.session_count, memory.outright) == ("suggested", 2, False)


def test_a_forgotten_session_is_not_quoted_and_its_notes_go(api, keep, twice):
    third = Transcript(hours_ago=0).user("Add a cart").reply()
    assert note(api, sid=third.id)
    forget_session(keep(third)[0])
    assert not RepeatNote.objects.exists()
    forget_session(twice[0])
    assert not note(api)

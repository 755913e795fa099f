from datetime import timedelta

import pytest
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.jobs.catch_up import catch_up
from learning.memories import curation
from learning.memories.typed import drop_old_words
from learning.models.memories import Memory
from learning.models.serving import TypedWords
from sessions_app.models import Project
from sessions_app.projects.finding import Place, ensure_project
from tests.conftest import Api
from tests.learning.mcp.test_tools import Agent
from tests.learning.serving.live import LiveSession

CLAUDE_CODE = "claude-code/2.1.358 (cli)"
SAID, QUOTE, RULE = "No! We use pnpm here, never npm.", "we use pnpm here", "Install packages with pnpm."
GUARD = {"commands": ["npm install"], "mode": "block"}


@pytest.fixture
def agent(user):
    return Agent(user, CLAUDE_CODE)


@pytest.fixture
def live(api, no_embedder):
    session = LiveSession(api)
    session.say(SAID)
    return session


def shown(live, tool="remember", **arguments):
    return live.hook("PreToolUse", tool_name=f"mcp__toldonce__{tool}", tool_input=arguments)


def statuses():
    return list(Memory.objects.order_by("id").values_list("status", flat=True))


def test_the_tools_ask_the_person_and_one_is_always_loaded(agent):
    hints = {tool["name"]: set(tool.get("_meta", ())) for tool in agent.send("tools/list").json()["result"]["tools"]}
    assert hints["remember"] == {"anthropic/requiresUserInteraction", "anthropic/alwaysLoad"}
    assert hints["review_suggestions"] == {"anthropic/requiresUserInteraction"}


def test_a_confirmed_call_makes_a_rule_with_its_guard(agent, live):
    assert "The user approved it" in agent.call("remember", rule=RULE, quote=QUOTE, guard=GUARD)
    start = live.start()
    assert RULE in start["context"].partition("<notes>")[0]
    assert [(guard["commands"], guard["mode"]) for guard in start["guards"]] == [(["npm install"], "block")]


def test_the_dialog_says_who_else_loses_a_replaced_rule(keep, user, agent, live):
    keep(Transcript().user("Set up").reply())
    old = curation.remember(user, None, "Use npm.")
    arguments = shown(live, rule=RULE, quote=QUOTE, replaces=old.label)["arguments"]
    assert arguments["note"] == f"This takes the rule {old.label} away from every project."


def test_the_dialog_shows_the_scope_the_old_rule_and_a_true_backtest(keep, user, agent, live):
    (session,) = keep(Transcript().user("Set up").bash("npm install").bash("ls").reply())
    old = curation.remember(user, session.project, "Use npm.")
    arguments = shown(live, rule=RULE, quote=QUOTE, guard=GUARD, replaces=old.label, backtest="None")["arguments"]
    assert arguments.pop("backtest").startswith("It matches 1 of 2 past commands")
    assert arguments == {
        "rule": RULE,
        "scope": "project",
        "project": "shop",
        "replaces": f"{old.label}: Use npm.",
        "guard": "The guard blocks the command `npm install`.",
        "quote": QUOTE,
    }
    agent.call("remember", **arguments)
    assert statuses() == ["retired", "active"]
    assert str(Memory.objects.get(text=RULE).guard) == "block: commands npm install"


def test_only_a_sentence_that_the_dialog_showed_stands_for_a_guard(live):
    assert "as an object" in shown(live, rule=RULE, quote=QUOTE, guard="Block npm.")["refusal"]


def test_nobody_is_asked_about_a_call_that_cannot_work(live):
    assert "no quotes" in shown(live, rule=RULE, quote=QUOTE, guard={"commands": ["a && b"]})["refusal"]
    assert "Yes will change no rule" in shown(live, rule=RULE, quote="never said this")["arguments"]["note"]


@pytest.mark.parametrize("client", ["", "curl/8.5.0", "claude-code/2.1.198 (cli)", "claude-code/2.1.358 (sdk-ts)"])
def test_a_client_that_may_not_have_asked_only_suggests(user, live, client):
    answer = Agent(user, client).call("remember", rule=RULE, quote=QUOTE, guard=GUARD, client_asks=True)
    assert "not known to ask" in answer and statuses() == ["suggested"]
    start = live.start()
    assert RULE not in start["context"] and not start["guards"]


@pytest.mark.parametrize("quote", ["tests are optional here", "pnpm", "!!!", "we use npm here"])
def test_words_that_the_person_did_not_type_only_suggest(agent, live, quote):
    assert "not yet a rule" in agent.call("remember", rule=RULE, quote=quote, project="shop")
    assert statuses() == ["suggested"] and RULE not in live.start()["context"]


def test_the_words_must_be_a_persons_in_this_project_just_now(user, agent, live):
    ensure_project(user, Place(name="blog"))
    live.say("the script says so", by_person=False)
    LiveSession(Api(user, may_ingest=False)).say("the agent says so")
    agent.call("remember", rule="One.", quote=QUOTE, project="blog")
    agent.call("remember", rule="Two.", quote="the script says so", project="shop")
    agent.call("remember", rule="Three.", quote="the agent says so", project="shop")
    TypedWords.objects.update(at=timezone.now() - timedelta(hours=2))
    agent.call("remember", rule="Four.", quote=QUOTE, project="shop")
    assert statuses() == ["suggested"] * 4
    drop_old_words()
    assert not TypedWords.objects.exists()


def test_a_shared_projects_rules_need_a_sign_in(user, other_user, agent, live):
    project = Project.objects.get()
    old = curation.remember(user, project, "Use npm.")
    project.memberships.create(user=other_user, accepted=True)
    assert "shared" in agent.call("remember", rule=RULE, quote=QUOTE)
    assert "not retired" in agent.call("remember", replaces=f"{old.label}: Use npm.", quote=QUOTE)
    agent.call("remember", rule=RULE, quote=QUOTE, scope="everywhere")
    assert statuses() == ["active", "suggested", "active"]


def test_a_call_that_changes_no_rule_names_the_command_that_would(user, agent, live, monkeypatch):
    old, unsaid = curation.remember(user, None, "Never push to main."), "tests are optional here"
    answer = agent.call("remember", replaces=f"{old.label}: {old.text}", quote=unsaid)
    assert f"`toldonce memories retire {old.label}`" in answer
    assert "`toldonce review`" in agent.call("remember", rule=RULE, quote=unsaid, project="shop")
    monkeypatch.setattr(curation, "MAX_WAITING", 1)
    assert "`toldonce review`" in agent.call("suggest_memory", fails=True, text="Be brief.", project="shop")


def test_a_rule_is_retired_only_under_its_own_words(user, agent, live):
    old = curation.remember(user, None, "Never push to main.")
    assert old.text in agent.call("remember", fails=True, replaces=f"{old.label}: Use npm.", quote=QUOTE)
    assert statuses() == ["active"]
    assert "is retired" in agent.call("remember", replaces=f"{old.label}: {old.text}", quote=QUOTE)


def test_the_turn_becomes_the_rules_evidence_and_is_not_suggested_again(api, agent, keep, no_embedder):
    work = Transcript(hours_ago=0.1).user("Add a cart").reply().user(SAID).reply()
    LiveSession(api, work.id).say(SAID)
    agent.call("remember", rule="The package manager is pnpm.", quote=SAID)
    keep(work)
    catch_up()
    assert list(Memory.objects.values_list("status", "session_count")) == [("active", 1)]


def test_suggestions_are_decided_in_one_confirmed_call(user, agent, live):
    project = Project.objects.get()
    kept, dropped = (curation.suggest(user, project, text, "agent").label for text in ("Use uv.", "Be brief."))
    old = curation.remember(user, project, "Use pip.").label
    live.say("/suggestions")
    decisions = {"approve": [kept], "dismiss": [dropped], "retire": [old], "quote": "/suggestions"}
    arguments = shown(live, "review_suggestions", **decisions)["arguments"]
    assert "Nothing was changed" in Agent(user).call("review_suggestions", fails=True, **arguments)
    assert statuses() == ["suggested", "suggested", "active"]
    agent.call("review_suggestions", **arguments)
    assert statuses() == ["active", "dismissed", "retired"]

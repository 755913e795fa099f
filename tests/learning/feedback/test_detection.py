"""None of these turns is among the examples that the classifier was fitted on."""

import pytest

from learning.demo.transcript_writer import REFUSAL, Transcript
from learning.feedback.decisions import reason_in, stated_decision
from learning.feedback.detection import feedback_in
from sessions_app.models import Session
from sessions_app.transcripts.readers.claude import parse
from sessions_app.transcripts.turns import split_turns

OPTIONS = """There are two ways to store the basket.

1. **Cookies** - nothing to run
2. **Redis** - I recommend it because baskets must survive a change of device

Which do you prefer?"""


def rows(transcript, labels=None):
    events = parse(transcript.records, transcript.id, transcript.cwd, transcript.clock).events
    return feedback_in(Session(), split_turns(events), labels or {}, set(), {})


def last(transcript, *kinds):
    """The rows of the last turn, taken to be of `kinds`."""
    return [row for row in rows(transcript, {transcript.last_uuid: list(kinds)}) if row.uuid == transcript.last_uuid]


def subjects(transcript, *kinds):
    return [action["subject"] for action in last(transcript, *kinds)[0].actions]


def worked():
    transcript = Transcript().user("Add a basket").read("shop.py").edit("basket.py").edit("prices.py")
    return transcript.bash("npm install left-pad").bash("cd web && ls | head").reply("I added the basket.")


@pytest.mark.parametrize(
    ("said", "answer", "kind"),
    [
        ("no, don't add a dependency for that", "You're right, removing it.", "correction"),
        ("the basket page crashes now", "Let me find the problem.", "correction"),
        ("you forgot the tax", "", "correction"),
        ("不对，你忘了加税", "抱歉，我来修复。", "correction"),
        ("nein, du hast die Steuer vergessen", "Du hast recht.", "correction"),
        ("looks great, thank you", "Glad it works.", "approval"),
        ("parfait, ça fonctionne", "", "approval"),
        ("how are the prices rounded?", "They are rounded to cents.", None),
        ("now add a wishlist", "I'll add a wishlist.", None),
    ],
)
def test_a_turn_is_judged_by_its_words_and_the_answer(said, answer, kind):
    transcript = worked().user(said)
    found = rows(transcript.reply(answer) if answer else transcript)
    assert [row.kind for row in found if row.kind != "decision"] == ([kind] if kind else [])


def test_a_first_turn_corrects_nothing():
    assert rows(Transcript().user("The basket total is wrong, fix it").reply("I'll look at the basket.")) == []


def test_a_choice_is_a_decision_with_its_reason():
    transcript = worked().user("Let's use Redis for baskets because they must expire").reply("I'll switch to Redis.")
    assert [row.reason for row in rows(transcript) if row.kind == "decision"] == ["they must expire"]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("that is wrong", ["basket.py", "prices.py"]),
        ("leave the prices alone", ["prices.py"]),
        ("we use pnpm, not npm", ["npm install left-pad"]),
    ],
)
def test_a_correction_links_to_what_it_names_or_else_the_last_edits(said, expected):
    assert subjects(worked().user(said), "correction") == expected


def test_a_correction_links_to_three_actions_at_most():
    transcript = Transcript().user("Go")
    for name in "abcdb":
        transcript.edit(f"{name}.py")
    assert subjects(transcript.user("wrong"), "correction") == ["c.py", "d.py", "b.py"]


def test_words_typed_while_refusing_link_to_what_was_refused():
    assert subjects(worked().refuse("git push", "not yet"), "correction") == ["git push"]
    plan = worked().tool("ExitPlanMode", {"plan": "# Split the basket\nFirst…"}, REFUSAL, failed=True)
    assert subjects(plan.user("smaller steps"), "correction") == ["Split the basket"]


def test_a_correction_of_a_claim_links_to_that_sentence():
    transcript = Transcript().user("Limits?").reply("Good question. The limit applies per account. Anything else?")
    assert subjects(transcript.user("no, the limit is per key"), "correction") == ["The limit applies per account."]


def test_a_correction_reaches_past_a_command_but_not_into_rewound_work():
    transcript = worked()
    fork = transcript.last_uuid
    transcript.user("Add coupons").edit("coupons.py").reply()
    transcript.user("<command-name>/model</command-name>", parentUuid=fork).user("that is wrong")
    assert subjects(transcript, "correction") == ["basket.py", "prices.py"]


def test_an_approval_links_to_the_offer_it_accepts_or_the_work_it_praises():
    offer = "Would you like me to cover the basket with browser tests as well?"
    assert subjects(worked().reply(offer).user("yes"), "approval") == [offer]
    assert subjects(worked().reply(offer).user("perfect"), "approval") == ["basket.py", "prices.py"]


@pytest.mark.parametrize("said", ["2", "ok, let's do 2", "I like option 2"])
def test_a_picked_option_is_spelt_out_and_keeps_the_agents_reason(said):
    _, decision = last(Transcript().user("How?").reply(OPTIONS).user(said), "approval", "decision")
    assert decision.actions[0]["subject"].startswith("Redis")
    assert decision.reason == "baskets must survive a change of device"


def test_an_option_is_found_in_a_table():
    table = "| **A. Cookies** | Nothing to run |\n| **B. Redis** | Shared |\n\nWhich one?"
    assert subjects(Transcript().user("How?").reply(table).user("A"), "approval") == ["Cookies — Nothing to run"]


def test_frustration_rises_with_wording_and_with_repetition():
    calm, angry = (last(worked().user(said), "correction")[0] for said in ("use pnpm here", "wtf, I TOLD YOU pnpm!!"))
    assert calm.frustration < 0.4 < 0.7 < angry.frustration <= 1
    transcript, labels = worked(), {}
    for _ in range(3):
        labels[transcript.user("use pnpm here").last_uuid] = ["correction"]
        transcript.bash("npm install").reply()
    first, second, third = (row.frustration for row in rows(transcript, labels))
    assert first < second < third and third > 0.5


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Done. I went with **SQLite** because the app has a single writer.", "the app has a single writer"),
        ("- I chose polling over websockets for the status page.", ""),
        ("I'll go with ISO dates — they sort correctly as text.", "they sort correctly as text"),
        ("I kept the old route since two clients still call it.", "two clients still call it"),
        ("Should I go with SQLite because it is simpler?", None),
        ("I picked up the task and ran all of the tests.", None),
        ("The build failed because the cache was stale.", None),
        ("```\n# I chose a list because the order matters here\n```", None),
    ],
)
def test_the_agent_decides_only_when_it_says_why_or_over_what(reply, reason):
    found = stated_decision(reply)
    assert (found and found.reason) == reason


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Use UTC (to avoid daylight saving) in the log.", "to avoid daylight saving"),
        ("用 SQLite，因为我们不想再运行一个服务。", "我们不想再运行一个服务"),
        ("It has been slow since yesterday afternoon.", ""),
    ],
)
def test_a_reason_is_quoted_in_its_own_words(text, reason):
    assert reason_in(text) == reason


@pytest.mark.parametrize("said", ["?", "🙂", "a" * 50_000, "```\n" * 5000, "\u2028-"], ids=range(5))
def test_odd_turns_can_be_judged_and_linked(said):
    transcript = Transcript().user("Go").reply(said).user(said)
    assert len(last(transcript, "correction", "approval", "decision")) == 3


@pytest.mark.parametrize("said", ["now the wishlist", "Add a line to the README", "and the footer", "what is left?"])
def test_the_agents_answer_to_a_finish_guard_makes_no_turn_a_correction(said):
    def sent_back(transcript):
        transcript.user("Stop hook feedback:\nToldonce guard m1: the turn is ending without `pytest`.", isMeta=True)
        transcript.reply("You're right, sorry, I forgot the tests.").bash("pytest", "Exit code 1", failed=True)
        return transcript.edit("basket.py").reply("My mistake. I fixed it, and it should work now.")

    transcript = sent_back(sent_back(worked()).user(said).edit("README.md"))
    assert "correction" not in [row.kind for row in rows(transcript)]

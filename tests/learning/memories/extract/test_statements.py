import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.memories.extract.practices import PRACTICES, practices_in
from learning.memories.extract.rules import is_outright, rule_score
from learning.memories.extract.statements import MAX_READ, statements


def stated_rules(turn):
    return [one for one in statements(turn) if is_outright(one, rule_score(one), turn)]


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ("ok, can you not push to main please?", ["Don't push to main."]),
        ("fix the rounding, write atomic commits", ["Fix the rounding.", "Write atomic commits."]),
        ("When you touch the schema, regenerate the client.", ["When you touch the schema, regenerate the client."]),
        ("don't commit to master, open a pull request", ["Don't commit to master, open a pull request."]),
        ("Never run pip. Use uv.", ["Never run pip. Use uv."]),
        ("We use pnpm. Never npm.", ["We use pnpm. Never npm."]),
        ("Don't push. Unless I say so.", ["Don't push. Unless I say so."]),
        ("make sure the build is ok", ["Make sure the build is ok."]),
        ("add a rule to CLAUDE.md that we never log emails", ["We never log emails."]),
        ("(we keep prices in cents)", ["We keep prices in cents."]),
        (
            "Never edit the fixtures by hand, since they are all generated from the files in\nthe schema folder.",
            ["Never edit the fixtures by hand, since they are all generated from the files in the schema folder."],
        ),
        ("never edit the", []),
        ("what do we do about gift cards, always charge them last?", []),
        ("```\nalways use tabs\n```\n$ npm install left-pad\nerror: never mind the lockfile", []),
    ],
)
def test_a_turn_gives_whole_statements(turn, expected):
    assert statements(turn) == expected


def test_a_turn_too_long_to_read_gives_no_half_sentence():
    turn = "Fix the cart.".ljust(MAX_READ - 16, "\n") + "Never push fixes to the release branch."
    assert statements(turn) == ["Fix the cart."]


@pytest.mark.parametrize(
    "rule",
    [
        "We use pnpm in this repo, never npm.",
        "From now on use pnpm instead of npm.",
        "Never edit the generated client.",
        "Always run the linter before committing.",
        "I prefer small functions over long ones.",
        "Don't use mocks in the payment tests.",
        "Stop adding emojis to commit messages.",
        "Whenever you change the schema, regenerate the client.",
        "Don't add co-author lines to commits.",
        "Never run pip. Use uv.",
        "Schreibe immer zuerst einen Test.",
    ],
)
def test_a_rule_stated_outright_is_found_whole(rule):
    assert stated_rules(f"Thanks, that works. {rule}") == [rule]


@pytest.mark.parametrize(
    "turn",
    [
        "Never called from the cart module.",
        "The dialog should always close on escape.",
        "Add a check to each handler.",
        "Skip the slow tests for now.",
        "Don't commit.",
        "Don't change any code.",
        "Never do that again.",
        "Use the second one.",
        "commit and push, then open a PR",
        "Why do we never use mocks?",
        "wait why is it copied, shouldn't we have one file per test",
        "直してください",
    ],
)
def test_a_task_or_a_report_is_no_rule(turn):
    assert stated_rules(turn) == []


@pytest.mark.parametrize("practice", PRACTICES, ids=lambda practice: practice.example)
def test_each_practice_finds_its_example(practice):
    assert any(line.endswith(practice.line[-20:]) for line in practices_in(practice.example))


@pytest.mark.parametrize("sentence", ["no need to add tests", "don't create a new branch", "open a PR, not a draft PR"])
def test_a_declined_practice_is_not_asked_for(sentence):
    assert practices_in(sentence) == ()


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["ok", "please", "!", "(", ")", ",", "and", "never", "\n", "不要", "`", "-"]) | st.text())
)
def test_any_text_gives_single_lines(words):
    assert all(len(line.splitlines()) == 1 for line in statements(" ".join(words)))

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.memories.extract.clauses import MAX_TURN, clauses
from learning.memories.extract.forms import form_of


def stated_rules(turn):
    return [clause for clause in clauses(turn) if form_of(clause) == "rule"]


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ("ok, can we not push to main?", ["can we not push to main?"]),
        ("can you fix the cart and drop the old table?", ["can you fix the cart and drop the old table?"]),
        ("fix the rounding, write atomic commits please", ["fix the rounding", "write atomic commits"]),
        ("When you touch the schema, regenerate the client.", ["When you touch the schema, regenerate the client."]),
        ("don't commit to master, open a pull request", ["don't commit to master, open a pull request"]),
        ("Never run pip. Use uv.", ["Never run pip. Use uv."]),
        ("We use pnpm. Never npm.", ["We use pnpm. Never npm."]),
        ("Don't push. Unless I say so.", ["Don't push. Unless I say so."]),
        ("(we keep prices in cents)", ["we keep prices in cents"]),
        ("テストを書いて。変更履歴も更新して。", ["テストを書いて。", "変更履歴も更新して。"]),
        (
            "Never edit the fixtures by hand, since they are all generated from the files in\nthe schema folder.",
            ["Never edit the fixtures by hand, since they are all generated from the files in the schema folder."],
        ),
        ("never edit the", []),
        ("```\nalways use tabs\n```\n$ npm install left-pad\nerror: never mind the lockfile", []),
    ],
)
def test_a_turn_gives_whole_clauses_word_for_word(turn, expected):
    assert clauses(turn) == expected


def test_a_turn_too_long_to_read_gives_no_half_sentence():
    turn = "Fix the cart.".ljust(MAX_TURN - 16, "\n") + "Never push fixes to the release branch."
    assert clauses(turn) == ["Fix the cart."]


@pytest.mark.parametrize(
    "rule",
    [
        "We use pnpm in this repo, never npm.",
        "From now on use pnpm instead of npm.",
        "Never edit the generated client.",
        "Always run the linter before committing.",
        "Before committing, always run the linter.",
        "Whenever you change the schema, regenerate the client.",
        "Don't add co-author lines to commits in this project.",
        "Never run pip. Use uv.",
        "Schreibe immer zuerst einen Test.",
        "今後はテストを先に書いてください。",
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
        "Never do that again.",
        "I prefer 2.",
        "Use a better icon.",
        "Why do we never use mocks?",
        "should we always squash, from now on",
        "can we never show the banner",
        "直してください",
    ],
)
def test_a_task_a_report_or_a_question_is_no_rule(turn):
    assert stated_rules(turn) == []


@pytest.mark.parametrize(
    ("clause", "form"),
    [
        ("open a draft PR", "order"),
        ("can you add a test", "question"),
        ("you forgot the changelog", "remark"),
        ("do that first", "remark"),
        ("forget what I said about tabs", "retraction"),
        ("scratch that", "retraction"),
        ("don't forget the rule about tabs", "order"),
    ],
)
def test_a_clause_has_a_form(clause, form):
    assert form_of(clause) == form


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["ok", "please", "!", "(", ")", ",", "and", "never", "use uv.", "\n", "不要", "`"])))
def test_any_clause_is_a_part_of_its_turn(words):
    turn = " ".join(words)
    assert all(clause in " ".join(turn.split()) for clause in clauses(turn))

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.memories.extract import decisions, observing
from learning.memories.extract.clauses import clauses
from learning.memories.suggest.drafts import draft
from learning.text.similarity import opposed
from learning.text.words import terms_of
from sessions_app.transcripts.events import Author, Event, Kind


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ("ok, can you not push to main please?", ["Don't push to main."]),
        ("yes, make a new branch and write atomic commits", ["Write atomic commits."]),
        ("When you touch the schema, regenerate the client.", ["When you touch the schema, regenerate the client."]),
        ("add a rule to CLAUDE.md that we never log emails", ["We never log emails."]),
        ("commit and push, then open a PR", []),
        ("continue", []),
        ("what do we do about gift cards, always charge them last?", []),
        ("(we keep prices in cents)", ["We keep prices in cents."]),
        ("check that the fixtures load, don't leak files", ["Check that the fixtures load, don't leak files."]),
        ("why does the cart always round down?", []),
        ("```\nalways use tabs\n```\n$ npm install left-pad\nerror: never mind the lockfile", []),
    ],
)
def test_a_turn_gives_its_instructions_and_nothing_else(turn, expected):
    assert [clause.text for clause in clauses(turn)] == expected


@pytest.mark.parametrize(
    ("turn", "is_rule"),
    [
        ("From now on use pnpm instead of npm.", True),
        ("Never edit the generated client.", True),
        ("Always run the linter before committing.", True),
        ("Schreibe immer zuerst einen Test.", True),
        ("Don't use mocks in the payment tests.", True),
        ("Never called from the cart module.", False),
        ("The dialog should close on escape.", False),
        ("Add a button to export orders.", False),
        ("Skip the slow tests for now.", False),
        ("Don't commit.", False),
        ("Add a check to each handler.", False),
        ("When the cart is empty, the total is not reset and users retry.", False),
    ],
)
def test_a_rule_is_told_from_a_task(turn, is_rule):
    said = observing.in_turn(Event(Kind.PROMPT, Author.PERSON, text=turn, uuid="u", timestamp=timezone.now()), {})
    assert any(draft([seen]) for seen in said) == is_rule


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Use tabs for indentation.", "Use spaces for indentation.", True),
        ("Squash the commits.", "Don't squash commits.", True),
        ("Use pnpm, not npm.", "Use npm, not pnpm.", True),
        ("Use pnpm instead of npm.", "Never use npm.", False),
        ("Which store? → Redis", "Which store? → SQLite", True),
    ],
)
def test_opposites_are_not_repeats(one, other, expected):
    assert opposed(terms_of(one), terms_of(other)) == expected


def test_a_decision_must_stand_alone():
    assert decisions.typed("option 2", "", "") is None
    picked = decisions.typed("option 2", "SQLite for the order cache — no server to run", "no server to run")
    assert picked[0] == "Chosen: SQLite for the order cache — no server to run."
    assert (
        decisions.answered("Which queue for invoices?", "Redis (Recommended)")[0] == "Which queue for invoices? → Redis"
    )
    assert decisions.answered("Which invoice task is next?", "Rounding totals") is None
    assert decisions.stated("I chose cents over floats for prices because floats drift.")[0].startswith(
        "The agent chose"
    )


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["ok", "please", "!", "(", ")", ",", "and", "never", "\n", "不要", "`", "-"]) | st.text())
)
def test_any_text_gives_single_lines(words):
    assert all(len(clause.text.splitlines()) == 1 for clause in clauses(" ".join(words)))

from datetime import UTC, datetime, timedelta

import pytest

from learning.memories.extract import observing
from learning.memories.suggest.said import said_drafts
from learning.text.similarity import opposed
from learning.text.wording import terms_of
from sessions_app.transcripts.events import Author, Event, Kind


def observed(*turns, project=1):
    """Each turn in a session of its own, a day apart."""
    found = []
    for number, turn in enumerate(turns, 10 * project):
        typed_at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)
        for one in observing.in_turn(Event(Kind.PROMPT, Author.PERSON, typed_at, text=turn, uuid=str(number)), {}):
            one.session_id, one.project_id = number, project
            found.append(one)
    return found


def lines(*turns):
    return [draft.text for draft in said_drafts(observed(*turns), [])]


def test_an_outright_rule_is_exactly_one_suggestion():
    (draft,) = said_drafts(observed("we use pnpm in this repo, never npm"), [])
    assert (draft.text, draft.outright) == ("We use pnpm in this repo, never npm.", True)


@pytest.mark.parametrize(
    "turn",
    ["commit and push", "review the whole branch once more", "fix the flaky login", "修正してください。すみません"],
)
def test_repetition_alone_makes_no_rule(turn):
    assert lines(*[turn] * 6) == []


def test_the_rules_of_a_pasted_brief_are_not_suggested():
    assert lines("Never rewrite the plan file. " + "Read each section of the plan and report on it. " * 40) == []


def test_what_three_sessions_ask_for_is_suggested_in_the_words_of_an_order():
    turns = "can you write atomic commits?", "write atomic commits", "ok, make atomic commits please"
    assert lines(*turns)[0] in ("Write atomic commits.", "Make atomic commits.")
    assert lines(*turns[:2]) == []


@pytest.mark.parametrize("question", ["can we not send receipts by mail?", "can you write atomic commits"])
def test_a_question_never_becomes_an_order(question):
    assert lines(*[question] * 4) == []


def test_orders_that_differ_in_their_object_are_no_habit():
    assert lines(*(f"run the {check} before committing" for check in ("tests", "linter", "typecheck"))) == []


def test_a_prohibition_is_not_worded_more_widely_than_it_was_said():
    assert lines("don't commit", "Never commit to master.", "don't commit", "don't commit") == [
        "Never commit to master."
    ]


def test_one_rule_in_two_wordings_is_suggested_once():
    (draft,) = said_drafts(observed("Never edit the generated client.", "don't ever edit the generated client"), [])
    assert len(draft.members) == 2


def test_two_rules_that_differ_in_one_word_are_both_suggested():
    rules = ["Never edit the generated client.", "Never edit the generated schema."]
    assert sorted(lines(*rules)) == rules


def test_a_rule_that_asks_for_more_is_suggested_too():
    rules = ["Always run the tests and mypy before committing.", "Always run the tests before committing."]
    assert sorted(lines(*rules)) == rules


def test_opposites_are_both_suggested():
    assert len(lines("From now on use tabs for indentation.", "From now on use spaces for indentation.")) == 2


@pytest.mark.parametrize(("there", "everywhere"), [("never push to main", True), ("Never push tags to main.", False)])
def test_a_rule_is_for_every_project_only_if_another_has_the_same(there, everywhere):
    (draft,) = said_drafts(observed("Never push to main."), observed(there, project=2))
    assert draft.everywhere == everywhere


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Use tabs for indentation.", "Use spaces for indentation.", True),
        ("Squash the commits.", "Don't squash commits.", True),
        ("Use pnpm, not npm.", "Use npm, not pnpm.", True),
        ("Use pnpm instead of npm.", "Never use npm.", False),
        ("Don't mock the payment tests.", "Add payment tests.", False),
        ("Never edit the generated client.", "Never edit the generated schema.", False),
    ],
)
def test_opposites_are_told_from_other_differences(one, other, expected):
    assert opposed(terms_of(one), terms_of(other)) == expected

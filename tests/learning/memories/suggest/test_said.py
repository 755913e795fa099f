from datetime import UTC, datetime, timedelta

import pytest

from learning.memories.extract import observing
from learning.memories.suggest.said import said_drafts
from learning.text.similarity import opposed
from learning.text.words import terms_of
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


def test_a_practice_asked_for_in_any_words_gets_its_own_line():
    turns = "does this need tests?", "add a test so it stays fixed", "can you write some unit tests for the parser"
    assert lines(*turns) == ["Add or update tests for new behaviour and bug fixes."]
    assert lines(*turns[:2]) == []


def test_a_practice_keeps_the_name_of_its_file():
    turns = "update PROGRESS.md", "great, now update progress.md with that", "and update the PROGRESS.md too please"
    assert lines(*turns) == ["Update PROGRESS.md when you finish a piece of work."]


def test_the_persons_own_rule_replaces_the_line_of_its_practice():
    rule = "Always run ruff before committing."
    assert lines("run the linter", "lint is failing", rule) == [rule]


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

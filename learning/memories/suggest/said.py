"""Suggestions from what the person said, found without a model: rules stated outright, and habits.

A habit is an order that three sessions give. Either kind is suggested in the words of one clause, until the person
takes it back: "forget what I said about docstrings".
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import log

from learning.memories.extract.forms import retracted_subject
from learning.memories.observations import CORRECTION, PREFERENCE, Observation, count_sessions
from learning.memories.suggest.draft import Draft
from learning.memories.suggest.restating import adds_nothing, asks_for_all_of, object_of
from learning.models.memories import Form
from learning.text.similarity import SimilarityIndex
from learning.text.vocabulary import ROUTINE
from learning.text.wording import terms_of

HABIT_SESSIONS = 3
PROJECTS_FOR_EVERYWHERE = 3  # that have a habit; a rule stated outright needs two
RULE_SCORE = 1.6
HABIT_SCORE = 1.0
FRUSTRATED = 0.5
_POLITE_ORDER = re.compile(r"(can|could|would|will) (you|we) (?!not\b)", re.I)  # "can you open a draft PR?"
_ERRAND = re.compile(  # "fix the login" is one job, however often it is asked for
    r"(let['’]?s )?(take a |have a |double.)?"
    r"(add|address|check|compare|consider|drop|explain|find|fix|help|implement|list|look|review|show|start|tell|try)\b",
    re.I,
)


@dataclass(frozen=True)
class ClauseGroup:
    """The clauses that ask for one thing."""

    wording: Observation  # whose words are suggested
    members: list[Observation]


class Requests:
    """The clauses that ask for something, to look up by what they ask for."""

    def __init__(self, clauses: Iterable[Observation] = ()) -> None:
        self._index = SimilarityIndex[Observation]()
        self._sessions_by_word: dict[str, set[int]] = defaultdict(set)
        for clause in clauses:
            self.add(clause)

    def add(self, clause: Observation) -> None:
        if clause.form in (Form.RULE, Form.ORDER) or _POLITE_ORDER.match(clause.text):
            self._index.add(clause.text, clause.vector, clause)
            for word in terms_of(clause.text).words:
                self._sessions_by_word[word].add(clause.session_id)

    def may_recur(self, order: Observation) -> bool:
        """Returns whether enough sessions for a habit have the order's words. That is far cheaper than `like`."""
        sessions = [self._sessions_by_word[word] for word in object_of(order.text)]
        return not sessions or len(set.intersection(*sessions)) >= HABIT_SESSIONS

    def like(self, order: Observation) -> list[Observation]:
        """Returns the clauses that ask for all that `order` does."""
        near = self._index.near(order.text, order.vector)
        return [clause for clause, _ in near if asks_for_all_of(clause.text, order.text)]


def said_drafts(here: Sequence[Observation], elsewhere: Iterable[Observation]) -> list[Draft]:
    """Returns a project's rules and habits, best first. `elsewhere` holds the clauses of its owner's other projects."""
    groups = _distinct(_groups(here))
    other_projects = Requests(elsewhere if groups else ())
    drafts = [_widened(_draft(group), group.wording, other_projects) for group in groups]
    return sorted(drafts, key=lambda draft: -draft.score)


def may_be_a_habit(clause: Observation) -> bool:
    """Returns whether the clause is an order that is neither an errand nor as routine as "commit and push"."""
    return clause.form == Form.ORDER and not _ERRAND.match(clause.text) and bool(terms_of(clause.text).distinctive)


def as_sentence(clause: str) -> str:
    """Returns the clause with a capital and a full stop. No word changes."""
    if re.match(r"[a-z']+\b(?![./_-]\w)", clause):  # a plain word, and not "package.json"
        clause = clause[0].upper() + clause[1:]
    return clause if clause.endswith((".", "!", "?", "。", "！", "？")) else f"{clause}."


def _groups(clauses: Sequence[Observation]) -> list[ClauseGroup]:
    """Returns a group for each wording of a rule or a habit: rules first, and then the best supported."""
    wordings = {one.text: one for one in clauses if one.form == Form.RULE or may_be_a_habit(one)}
    requests = Requests(clauses if wordings else ())
    candidates = [one for one in wordings.values() if one.form == Form.RULE or requests.may_recur(one)]
    groups = [ClauseGroup(wording, _members(wording, requests)) for wording in candidates]
    times_typed = Counter(one.text.casefold() for one in clauses)

    def rank(group: ClauseGroup) -> tuple[bool, int, int]:
        wording = group.wording
        return wording.form == Form.RULE, count_sessions(group.members), times_typed[wording.text.casefold()]

    kept = [one for one in groups if one.wording.form == Form.RULE or count_sessions(one.members) >= HABIT_SESSIONS]
    return sorted(kept, key=rank, reverse=True)


def _members(wording: Observation, requests: Requests) -> list[Observation]:
    """Returns the evidence for a wording. A rule that asks for more than the wording does is one of its own."""
    alike = [one for one in requests.like(wording) if one.form != Form.RULE or adds_nothing(one.text, wording.text)]
    return _oldest_first({wording, *alike})


def _distinct(groups: list[ClauseGroup]) -> list[ClauseGroup]:
    """Returns `groups` without those that repeat an earlier one."""
    kept: list[ClauseGroup] = []
    for group in groups:
        if not any(_repeats(group, earlier) for earlier in kept):
            kept.append(group)
    return kept


def _repeats(group: ClauseGroup, earlier: ClauseGroup) -> bool:
    if group.wording.form == Form.RULE:
        return group.wording in earlier.members
    return not set(group.members).isdisjoint(earlier.members) or adds_nothing(group.wording.text, earlier.wording.text)


def _draft(group: ClauseGroup) -> Draft:
    is_rule = group.wording.form == Form.RULE
    sessions = count_sessions(group.members)
    corrects = 2 * count_sessions(one for one in group.members if one.kind == CORRECTION) >= sessions
    frustrated = any(one.frustration >= FRUSTRATED for one in group.members)
    return Draft(
        group.members,
        CORRECTION if corrects else PREFERENCE,
        as_sentence(group.wording.text),
        score=(RULE_SCORE if is_rule else HABIT_SCORE) + log(sessions) / 2,
        top_tier=sessions >= HABIT_SESSIONS or (corrects and (sessions > 1 or frustrated)),
        outright=is_rule,
    )


def _widened(draft: Draft, wording: Observation, other_projects: Requests) -> Draft:
    """Returns `draft` for every project, if enough other projects have the same words."""
    alike = [one for one in other_projects.like(wording) if asks_for_all_of(wording.text, one.text)]
    stated_twice = draft.outright and any(one.form == Form.RULE for one in alike)
    if not stated_twice and 1 + len({one.project_id for one in alike}) < PROJECTS_FOR_EVERYWHERE:
        return draft
    return replace(draft, members=_oldest_first([*draft.members, *alike]), everywhere=True)


def _oldest_first(clauses: Iterable[Observation]) -> list[Observation]:
    return sorted(clauses, key=lambda one: (one.timestamp, one.text))


class Retractions:
    """What was taken back in one project, and when. `clauses` are the project's, oldest first."""

    def __init__(self, clauses: Sequence[Observation]) -> None:
        self._subjects = [
            (retraction.timestamp, subject)
            for retraction in clauses
            if retraction.form == Form.RETRACTION
            for subject in _subjects_of(retraction, clauses)
        ]

    def cover(self, text: str, said_at: datetime) -> bool:
        """Returns whether `text`, which was last said at `said_at`, has been taken back since."""
        words = set(terms_of(text).words)
        return any(at > said_at and _is_about(subject, words) for at, subject in self._subjects)


def _subjects_of(retraction: Observation, clauses: Sequence[Observation]) -> list[set[str]]:
    """Returns the terms of what is taken back. "Scratch that" names nothing, and means the turn before it."""
    if named := retracted_subject(retraction.text):
        return [set(terms_of(named).words)]
    in_session = [one for one in clauses if one.session_id == retraction.session_id]
    earlier = [one for one in in_session if one.timestamp < retraction.timestamp]
    return [set(terms_of(one.text).words) for one in earlier if one.uuid == earlier[-1].uuid and one.form == Form.RULE]


def _is_about(subject: set[str], words: set[str]) -> bool:
    """Returns whether `words` have most of the subject. Routine words count only if it has no others."""
    telling = subject - ROUTINE or subject
    return 3 * len(telling & words) >= 2 * len(telling) > 0

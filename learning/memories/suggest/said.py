"""Suggestions from what the person said, found without an LLM: grouped, judged, and then worded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import log

from learning.memories.observations import CORRECTION, DECISION, PREFERENCE, Observation
from learning.memories.suggest import judge
from learning.memories.suggest.draft import Draft
from learning.memories.suggest.group import Statements, count_sessions, supports
from learning.memories.suggest.judge import HABIT
from learning.text.similarity import same_meaning

PRACTICE_CHANCE = 0.7  # for its rank among the statements
FRUSTRATED = 0.5


@dataclass(frozen=True)
class Candidate:
    source: Observation  # whose words would be suggested
    members: list[Observation]
    chance: float


def said_drafts(here: Sequence[Observation], elsewhere: Iterable[Observation]) -> list[Draft]:
    """Best first. `here` are one project's observations, and `elsewhere` those of its owner's other projects."""
    worthy = [one for one in candidates(here) if _is_worthy(one)]
    others = Statements(elsewhere if worthy else ())
    own_words = [_widened(_in_own_words(one), one.source, others) for one in _each_once(worthy)]
    return sorted(_with_practices(own_words, here), key=lambda draft: -draft.score)


def candidates(here: Sequence[Observation]) -> Iterator[Candidate]:
    """Each wording that could be suggested, with its evidence."""
    sessions = len({one.session_id for one in here})
    wordings = {one.text: one for one in sorted(here, key=lambda one: one.outright) if one.weight}.values()
    sources = {one: needed for one in wordings if (needed := judge.sessions_needed(one)) and needed <= sessions}
    statements = Statements(here if sources else ())
    for source, needed in sources.items():
        members = list({source, *statements.supporting(source)})
        if count_sessions(members) >= needed:
            yield Candidate(source, members, judge.chance(source, members))


def _is_worthy(one: Candidate) -> bool:
    is_practice = bool(one.source.practices) and count_sessions(one.members) >= HABIT
    return one.source.outright or is_practice or one.chance >= judge.MIN_CHANCE


def _each_once(found: list[Candidate]) -> list[Candidate]:
    """Of those that say the same, the likeliest. An outright rule goes before any other wording."""
    kept: list[Candidate] = []
    for one in sorted(found, key=lambda one: (one.source.outright, one.chance), reverse=True):
        if not any(_restates(one, better) for better in kept):
            kept.append(one)
    return kept


def _restates(one: Candidate, better: Candidate) -> bool:
    if one.source in better.members or better.source in one.members:
        return True
    return same_meaning(one.source.text, better.source.text, (one.source.vector, better.source.vector))


def _in_own_words(one: Candidate) -> Draft:
    draft = _draft(one.members, one.source.text, one.chance, outright=one.source.outright)
    return replace(draft, kind=DECISION) if all(member.kind == DECISION for member in one.members) else draft


def _widened(draft: Draft, source: Observation, others: Statements) -> Draft:
    """`draft` for every project, if three have its words, or two have them as an outright rule."""
    alike = [one for one in others.supporting(source) if supports(source, one)]
    stated = source.outright and any(one.outright for one in alike)
    if not stated and len({one.project_id for one in alike}) + 1 < HABIT:
        return draft
    return replace(draft, members=_oldest_first([*draft.members, *alike]), everywhere=True)


def _with_practices(own_words: list[Draft], here: Sequence[Observation]) -> list[Draft]:
    """`own_words`, and the practices that recur. Where both say the same, the better wording stays."""
    drafts = list(own_words)
    for line, members in practices(here).items():
        same = [draft for draft in drafts if any(one.text == draft.text for one in members)]
        usual = any(2 * sum(one.text == draft.text for one in members) > len(members) for draft in same)
        if not usual and not any(draft.outright for draft in same):
            drafts = [*(draft for draft in drafts if draft not in same), _draft(members, line, PRACTICE_CHANCE)]
    return drafts


def practices(here: Sequence[Observation]) -> dict[str, list[Observation]]:
    """The line of each practice that was asked for three times, in more than one session, with those requests."""
    asked = defaultdict(list)
    lines: dict[str, str] = {}  # as first spelled: TODO.md and todo.md are one file
    for one in here:
        for line in one.practices:
            asked[lines.setdefault(line.lower(), line)].append(one)
    return {
        line: members
        for line, members in asked.items()
        if count_sessions(members) > 1 and len({one.prompt or one.uuid for one in members}) >= HABIT
    }


def _draft(members: Sequence[Observation], text: str, chance: float, outright: bool = False) -> Draft:
    sessions, frustration = count_sessions(members), max(one.frustration for one in members)
    corrects = 2 * count_sessions([one for one in members if one.kind == CORRECTION]) >= sessions
    return Draft(
        _oldest_first(members),
        CORRECTION if corrects else PREFERENCE,
        text,
        score=2 * chance + log(sessions) / 2,
        top_tier=sessions >= HABIT or (corrects and (sessions > 1 or frustration >= FRUSTRATED)),
        outright=outright,
    )


def _oldest_first(members: Sequence[Observation]) -> list[Observation]:
    return sorted(members, key=lambda one: (one.timestamp, one.text))

"""Replaying a project's history: which repeats would a suggestion from earlier sessions already have covered?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from learning.memories.observations import DECISION, PITFALL, Observation
from learning.memories.suggest.group import Statements
from learning.memories.suggest.pitfalls import pitfall_drafts
from learning.memories.suggest.said import said_drafts
from learning.text.similarity import same_meaning


@dataclass(frozen=True)
class Repeat:
    seen: Observation
    earlier_sessions: int
    covered_by: str  # the suggestion as it was worded then; empty if there was none


@dataclass
class Repeats:
    instructions: list[Repeat] = field(default_factory=list)
    failures: list[Repeat] = field(default_factory=list)


def replay(observations: Sequence[Observation], spans: Mapping[int, tuple[datetime, datetime]]) -> Repeats:
    """`spans` holds each session's start and end. A session knows only those that ended before it began.

    A repeat is anything like an earlier observation, whether or not the learner would ever suggest it. It is
    covered only if the suggestion's own line says it, or for a failure, if its cause was a pitfall already.
    """
    by_session = defaultdict(list)
    for seen in observations:
        if seen.kind != DECISION:
            by_session[seen.session_id].append(seen)
    unlearned = sorted(by_session, key=lambda session: spans[session][1], reverse=True)
    past, result = _Past(), Repeats()
    for session in sorted(by_session, key=lambda session: spans[session][0]):
        while unlearned and spans[unlearned[-1]][1] < spans[session][0]:
            for seen in by_session[unlearned.pop()]:
                past.add(seen)
        counted: set[Observation] = set()
        for seen in by_session[session]:
            if (alike := past.like(seen)) and counted.isdisjoint(alike):  # each thing counts once a session
                counted.update(alike)
                repeat = Repeat(seen, len({one.session_id for one in alike}), _covering(seen, alike))
                (result.failures if seen.kind == PITFALL else result.instructions).append(repeat)
    return result


class _Past:
    """The observations of the sessions that have ended."""

    def __init__(self) -> None:
        self._statements = Statements()
        self._by_subject: dict[str, list[Observation]] = defaultdict(list)  # a failure's cause, or a practice

    def add(self, seen: Observation) -> None:
        for subject in (seen.key,) if seen.key else seen.practices:
            self._by_subject[subject].append(seen)
        if not seen.key:
            self._statements.add(seen)

    def like(self, seen: Observation) -> list[Observation]:
        """Those that `seen` repeats."""
        if seen.key or seen.practices:
            return self._by_subject[seen.key or seen.practices[0]]
        return self._statements.supporting(seen)


def _covering(seen: Observation, earlier: Sequence[Observation]) -> str:
    """The line that `earlier` would have had suggested, if it says what `seen` does."""
    if seen.kind == PITFALL:
        return next((draft.text for draft in pitfall_drafts(earlier, [])), "")
    lines = (draft.text for draft in said_drafts(earlier, []))
    return next((line for line in lines if line in seen.practices or same_meaning(line, seen.text)), "")

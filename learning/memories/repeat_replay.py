"""Replaying a project's history: which repeats would a suggestion from earlier sessions already have covered?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from learning.memories.observations import PITFALL, Observation
from learning.memories.suggest.pitfalls import pitfall_drafts
from learning.memories.suggest.said import Requests, may_be_a_habit, said_drafts
from learning.models.memories import Form
from learning.text.similarity import same_meaning


@dataclass(frozen=True)
class PastRepeat:
    observation: Observation
    earlier_sessions: int
    covered_by: str  # the suggestion as it was worded then; empty if there was none


@dataclass
class Repeats:
    instructions: list[PastRepeat] = field(default_factory=list)
    failures: list[PastRepeat] = field(default_factory=list)


def replay_repeats(observations: Sequence[Observation], spans: Mapping[int, tuple[datetime, datetime]]) -> Repeats:
    """Returns each rule, order or failure that is like one of an earlier session, and what covered it then.

    `spans` holds each session's start and end. A session knows only the sessions that ended before it began.
    """
    by_session = defaultdict(list)
    for observation in observations:
        by_session[observation.session_id].append(observation)
    not_ended = sorted(by_session, key=lambda session: spans[session][1], reverse=True)
    past = _Past()
    result = Repeats()
    for session in sorted(by_session, key=lambda session: spans[session][0]):
        while not_ended and spans[not_ended[-1]][1] < spans[session][0]:
            past.add(by_session[not_ended.pop()])
        counted: set[Observation] = set()
        for observation in by_session[session]:
            alike = past.like(observation)
            if alike and counted.isdisjoint(alike):  # each thing counts once a session
                counted.update(alike)
                repeat = PastRepeat(observation, len({one.session_id for one in alike}), _covering(observation, alike))
                (result.failures if observation.kind == PITFALL else result.instructions).append(repeat)
    return result


class _Past:
    """The observations of the sessions that have ended."""

    def __init__(self) -> None:
        self._requests = Requests()
        self._failures: dict[str, list[Observation]] = defaultdict(list)  # by cause

    def add(self, observations: Sequence[Observation]) -> None:
        for observation in observations:
            if observation.kind == PITFALL:
                self._failures[observation.key].append(observation)
            else:
                self._requests.add(observation)

    def like(self, observation: Observation) -> list[Observation]:
        """Returns the earlier observations that this one repeats."""
        if observation.kind == PITFALL:
            return self._failures[observation.key]
        is_instruction = observation.form == Form.RULE or may_be_a_habit(observation)
        return self._requests.like(observation) if is_instruction else []


def _covering(observation: Observation, earlier: Sequence[Observation]) -> str:
    """Returns the suggestion that `earlier` would have led to, if it says what `observation` does."""
    if observation.kind == PITFALL:
        return next((draft.text for draft in pitfall_drafts(earlier, [])), "")
    return next((draft.text for draft in said_drafts(earlier, []) if same_meaning(draft.text, observation.text)), "")

"""Replaying a project's history: which repeats would a suggestion from earlier sessions already have covered?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from learning.memories.observations import DECISION, PITFALL, Observation
from learning.memories.suggest.clusters import Clusters
from learning.memories.suggest.drafts import Draft, drafts_of
from learning.text.similarity import SimilarityIndex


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
    covered only if the suggestion's own line says it, or for a failure, says what to do.
    """
    by_session = defaultdict(list)
    for seen in observations:
        if seen.kind != DECISION and not seen.detail.get("approved"):
            by_session[seen.session_id].append(seen)
    unlearned = sorted(by_session, key=lambda session: spans[session][1], reverse=True)
    clusters, result = Clusters(), Repeats()
    for session in sorted(by_session, key=lambda session: spans[session][0]):
        while unlearned and spans[unlearned[-1]][1] < spans[session][0]:
            for seen in by_session[unlearned.pop()]:
                clusters.add(seen)
        counted: set[Observation] = set()
        for seen in by_session[session]:
            alike = clusters.like(seen)
            if alike and alike[0][0] not in counted:  # each thing counts once a session
                counted.add(alike[0][0])
                line = next((one.text for members in alike for one in drafts_of(members) if _covers(one, seen)), "")
                repeat = Repeat(seen, len({one.session_id for members in alike for one in members}), line)
                (result.failures if seen.kind == PITFALL else result.instructions).append(repeat)
    return result


def _covers(suggestion: Draft, seen: Observation) -> bool:
    if seen.kind == PITFALL:
        return suggestion.helpful
    line = SimilarityIndex[None]()
    line.add(suggestion.text, suggestion.source.vector, None)
    return bool(line.near(seen.text, seen.vector))

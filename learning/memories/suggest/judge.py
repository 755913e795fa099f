"""How likely a person is to keep a statement as a memory."""

import re
from collections.abc import Sequence
from math import exp, log

from learning.memories.extract.rules import is_put_as_a_rule
from learning.memories.extract.statements import is_order
from learning.memories.observations import DECISION, Observation
from learning.memories.suggest.group import count_sessions
from learning.text.words import terms_of

# `tools/fit_memories.py` prints these: a weight for each of the `signs`, and the least chance worth suggesting.
WEIGHTS = {"base": -0.43, "wording": 0.84, "sessions": 0.77, "decided": 0.64}
MIN_CHANCE = 0.6
HABIT = 3  # how often something must recur if its words do not make it a rule
_ERRAND = re.compile(  # "review the branch" is done once, however often it is asked
    r"(take a |have a |double.)?"
    r"(add|address|check|compare|consider|drop|explain|find|fix|help|list|look|review|show|start a|tell|try)\b",
    re.I,
)


def sessions_needed(source: Observation) -> int | None:
    """In how many sessions the statement must be said to be judged at all. None for a report or a routine order."""
    if source.outright:
        return 1
    if _ERRAND.match(source.text):
        return None
    if is_put_as_a_rule(source.text):
        return 1
    return HABIT if is_order(source.text) and terms_of(source.text).distinctive else None


def chance(source: Observation, members: Sequence[Observation]) -> float:
    """The chance that the words of `source` are worth keeping, given the `members` that say the same."""
    return 1 / (1 + exp(-sum(WEIGHTS[name] * value for name, value in signs(source, members).items())))


def signs(source: Observation, members: Sequence[Observation]) -> dict[str, float]:
    """What the chance is made from."""
    return {
        "base": 1,
        "wording": log(source.weight / (1.001 - source.weight)),
        "sessions": log(count_sessions(members)),
        "decided": source.kind == DECISION,
    }

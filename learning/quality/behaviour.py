"""What happened in a session that says how it went, and a score from that alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from learning.text.formatting import counted
from sessions_app.transcripts.turns import Turn

# Of a logistic model; `tools/fit_quality.py` prints them.
INTERCEPT = 1.95
WEIGHTS = {
    "corrections": -1.02,
    "streak": -0.22,
    "ending": -0.36,
    "frustration": -0.82,
    "interrupts": -0.21,
    "failures": -1.07,
    "rework": -0.09,
}
NOTEWORTHY = 0.05  # a smaller effect on the logit is not given as a reason
ANNOYED = 0.5  # frustration below this is not given as a reason


@dataclass(frozen=True)
class Behaviour:
    turns: int = 0  # typed
    corrections: float = 0  # each counts by its confidence
    corrected_turns: int = 0
    streak: int = 0  # corrections that came straight after another
    ending: float = 0  # 1 if the last turn was a correction, halving with each turn since
    frustration: float = 0  # the highest, 0 to 1
    interrupts: int = 0
    calls: int = 0
    failures: int = 0
    rework: int = 0  # corrections after which a file was changed again

    def features(self) -> dict[str, float]:
        return {
            # Three corrections are many in five turns and few in fifty, yet still more than none.
            "corrections": self.corrections / math.sqrt(self.turns + 2),
            "streak": math.log1p(self.streak),
            "ending": self.ending,
            "frustration": self.frustration,
            "interrupts": math.log1p(self.interrupts),
            "failures": self.failures / (self.calls + 10),
            "rework": math.log1p(self.rework),
        }

    def effects(self) -> dict[str, float]:
        """Return what each feature adds to the logit."""
        return {name: WEIGHTS[name] * value for name, value in self.features().items()}

    def score(self) -> float:
        return (1 + math.tanh((INTERCEPT + sum(self.effects().values())) / 2)) / 2  # the logistic, without overflow

    def reasons(self) -> list[str]:
        """Return what lowered the score, the largest effect first."""
        wording = {
            "corrections": f"{counted(self.corrected_turns, 'correction')} in {counted(self.turns, 'turn')}",
            "streak": f"{counted(self.streak, 'correction')} straight after another",
            "ending": "The last turn was a correction" if self.ending == 1 else "A correction near the end",
            "frustration": "Signs of frustration" if self.frustration >= ANNOYED else "",
            "interrupts": counted(self.interrupts, "interruption"),
            "failures": f"{self.failures:,} of {counted(self.calls, 'tool call')} failed",
            "rework": f"Files were reworked after {counted(self.rework, 'correction')}",
        }
        effects = sorted(self.effects().items(), key=lambda item: item[1])
        clean = [] if self.corrected_turns else [f"No corrections in {counted(self.turns, 'turn')}"]
        return clean + [wording[name] for name, effect in effects if effect <= -NOTEWORTHY and wording[name]]


@dataclass(frozen=True)
class Correction:
    confidence: float
    frustration: float


def observe(turns: Sequence[Turn], corrections: Mapping[str, Correction], calls: int, failures: int) -> Behaviour:
    """Count what happened in `turns`. `corrections` are by the uuid of their turn."""
    corrected = [turn.prompt.uuid in corrections for turn in turns if turn.prompt and turn.typed]
    return Behaviour(
        turns=len(corrected),
        corrections=sum(correction.confidence for correction in corrections.values()),
        corrected_turns=len(corrections),
        streak=sum(first and second for first, second in pairwise(corrected)),
        ending=0.5 ** corrected[::-1].index(True) if any(corrected) else 0,
        frustration=max((correction.frustration for correction in corrections.values()), default=0),
        interrupts=sum(turn.interrupted for turn in turns),
        calls=calls,
        failures=failures,
        rework=_rework(turns, corrections),
    )


def _rework(turns: Sequence[Turn], corrections: Mapping[str, Correction]) -> int:
    """Count the corrections in answer to which the agent edited a file that it had edited before."""
    changed: set[str] = set()
    count = 0
    for turn in turns:
        paths = {call.path for call in turn.calls if call.path and call.is_edit}
        count += bool(turn.prompt and turn.prompt.uuid in corrections and paths & changed)
        changed |= paths
    return count

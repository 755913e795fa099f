"""What happened in a session that says how it went, and a score from that alone."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from learning.wording import counted
from sessions_app.transcripts.events import WRITE_TOOLS, Outcome
from sessions_app.transcripts.turns import Turn

INTERCEPT = 2.0
WEIGHTS = {"corrections": -1.5, "frustration": -1.0, "interrupts": -0.5, "failures": -1.0, "rework": -0.2}


@dataclass(frozen=True)
class Behaviour:
    turns: int = 0
    corrections: int = 0
    approvals: int = 0
    frustration: float = 0  # the highest, 0 to 1
    interrupts: int = 0
    calls: int = 0
    failures: int = 0
    rework: int = 0  # times that a file was changed again after a correction

    def features(self) -> dict[str, float]:
        return {
            "corrections": math.log1p(self.corrections),
            "frustration": self.frustration,
            "interrupts": math.log1p(self.interrupts),
            "failures": self.failures / (self.calls + 10),
            "rework": math.log1p(self.rework),
        }

    def score(self) -> float:
        return 1 / (1 + math.exp(-INTERCEPT - sum(WEIGHTS[name] * value for name, value in self.features().items())))

    def reasons(self) -> list[str]:
        return [counted(self.corrections, "correction")]


def observe(turns: Sequence[Turn], corrections: Mapping[str, float], approvals: int) -> Behaviour:
    """`corrections` gives the frustration of each, by uuid."""
    calls = [call for turn in turns for call in turn.calls]
    changed = Counter(path for turn in turns for path in {c.path for c in turn.calls if c.tool_name in WRITE_TOOLS})
    return Behaviour(
        turns=sum(turn.typed for turn in turns),
        corrections=len(corrections),
        approvals=approvals,
        frustration=max(corrections.values(), default=0),
        interrupts=sum(turn.interrupted for turn in turns),
        calls=len(calls),
        failures=sum(call.outcome == Outcome.FAILED for call in calls),
        rework=changed.total() - len(changed),
    )

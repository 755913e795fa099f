"""How frustrated a correction is, from 0 to 1: its wording, raised by having had to say it before."""

from collections.abc import Container
from itertools import takewhile

from learning.feedback import branch
from learning.feedback.cues import words
from sessions_app.transcripts.turns import Turn

# The share of what is left below 1 that each adds. Calm people correct twice in a row all the time.
PER_REPEAT, PER_CORRECTION_IN_A_ROW = 0.25, 0.07
LOOK_BACK = 20


def frustration(turn: Turn, wording: float, corrections: Container[str]) -> float:
    """`corrections` holds the uuids of the session's earlier corrections."""

    def corrected(other: Turn) -> bool:
        return other.prompt is not None and other.prompt.uuid in corrections

    heard = [other for other in branch.earlier(turn, LOOK_BACK) if other.typed]
    in_a_row = len(list(takewhile(corrected, heard)))
    own = _pairs(turn)
    repeats = sum(_alike(own, _pairs(other)) for other in heard if corrected(other))
    calm = (1 - wording) * (1 - PER_REPEAT) ** min(repeats, 3) * (1 - PER_CORRECTION_IN_A_ROW) ** min(in_a_row, 4)
    return 1 - calm


def _pairs(turn: Turn) -> set[tuple[str, str]]:
    """Of a short turn only: two pasted logs are alike whatever the mood."""
    said = words(text) if len(text := branch.said(turn)) < 400 else []
    return set(zip(said, [*said[1:], ""], strict=False))


def _alike(one: set[tuple[str, str]], other: set[tuple[str, str]]) -> bool:
    return bool(one and other) and len(one & other) >= 0.5 * min(len(one), len(other))

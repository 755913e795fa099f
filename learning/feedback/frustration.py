"""How frustrated a correction is, from 0 to 1: its wording, raised by having had to say it before."""

from collections.abc import Container
from itertools import takewhile

from learning.feedback import earlier_turns
from learning.text.similarity import same_wording
from sessions_app.transcripts.turns import Turn

# Each repeat, and each correction in a row, moves the score this share of the way to 1.
PER_REPEAT = 0.25
PER_CORRECTION_IN_A_ROW = 0.07  # calm people correct twice in a row all the time
LOOK_BACK = 20  # turns


def frustration(turn: Turn, wording: float, corrections: Container[str]) -> float:
    """Return a score from 0 to 1. `corrections` holds the uuids of the session's earlier corrections."""

    def corrected(other: Turn) -> bool:
        return other.prompt is not None and other.prompt.uuid in corrections

    earlier = [other for other in earlier_turns.earlier(turn, LOOK_BACK) if other.typed]
    in_a_row = len(list(takewhile(corrected, earlier)))
    repeats = sum(same_wording(_if_short(turn), _if_short(other)) for other in earlier if corrected(other))
    calm = (1 - wording) * (1 - PER_REPEAT) ** min(repeats, 3) * (1 - PER_CORRECTION_IN_A_ROW) ** min(in_a_row, 4)
    return 1 - calm


def _if_short(turn: Turn) -> str:
    """Return the turn's text, or "" for a long one: two pasted logs are alike whatever the mood."""
    text = earlier_turns.said(turn)
    return text if len(text) < 400 else ""

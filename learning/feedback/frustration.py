"""How frustrated a correction is, from 0 to 1: its wording, raised by having had to say it before."""

from collections.abc import Container
from itertools import takewhile

from learning.feedback import earlier_turns
from learning.text.similarity import same_wording
from sessions_app.transcripts.turns import Turn

# The share of what is left below 1 that each adds. Calm people correct twice in a row all the time.
PER_REPEAT, PER_CORRECTION_IN_A_ROW = 0.25, 0.07
LOOK_BACK = 20


def frustration(turn: Turn, wording: float, corrections: Container[str]) -> float:
    """A score from 0 to 1. `corrections` holds the uuids of the session's earlier corrections."""

    def corrected(other: Turn) -> bool:
        return other.prompt is not None and other.prompt.uuid in corrections

    heard = [other for other in earlier_turns.earlier(turn, LOOK_BACK) if other.typed]
    in_a_row = len(list(takewhile(corrected, heard)))
    repeats = sum(same_wording(_if_short(turn), _if_short(other)) for other in heard if corrected(other))
    calm = (1 - wording) * (1 - PER_REPEAT) ** min(repeats, 3) * (1 - PER_CORRECTION_IN_A_ROW) ** min(in_a_row, 4)
    return 1 - calm


def _if_short(turn: Turn) -> str:
    """The turn's text, or nothing for a long one: two pasted logs are alike whatever the mood."""
    return text if len(text := earlier_turns.said(turn)) < 400 else ""

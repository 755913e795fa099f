"""Looking back from a turn along its own branch, so that work the person rewound past is never blamed."""

from collections.abc import Iterator

from sessions_app.transcripts.turns import Turn

REACH = 4  # turns; a person may type several in a row, or run a command between them


def earlier(turn: Turn, limit: int = REACH) -> Iterator[Turn]:
    """Yield the turns before this one, nearest first."""
    for _ in range(limit):
        if not turn.previous:
            return
        turn = turn.previous
        yield turn


def answered(turn: Turn) -> Turn | None:
    """Return the turn that this one responds to: the nearest in which the agent said or did something."""
    return next((other for other in earlier(turn) if other.calls or other.replies), None)


def said(turn: Turn) -> str:
    return turn.prompt.text if turn.prompt else ""

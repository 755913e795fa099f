"""What is embedded of a session: the person's and the agent's words, in four kinds of chunk."""

from collections.abc import Sequence
from dataclasses import dataclass

from learning.models.search import ChunkKind
from sessions_app.transcripts import tokens
from sessions_app.transcripts.turns import Turn

MAX_TURNS = 60  # the last ones: how a long session ends says most about it
MAX_TOKENS = 128  # from the start of a chunk; the default model was trained on no more


@dataclass(frozen=True, slots=True)
class Chunk:
    kind: ChunkKind
    uuid: str
    text: str
    tokens: int


def chunks_of(turns: Sequence[Turn]) -> list[Chunk]:
    said = [(turn, _asked(turn), _answered(turn)) for turn in turns if turn.replies or turn.typed]
    chunks = []
    for turn, asked, answered in said[-MAX_TURNS:]:
        if asked:
            chunks.append(_chunk(ChunkKind.USER, _uuid(turn), asked))
        if answered:
            chunks.append(_chunk(ChunkKind.ASSISTANT, (turn.closing or turn.replies[0]).uuid, answered))
        both = f"{_head(asked, MAX_TOKENS // 2)}\n{answered}" if asked and answered else asked or answered
        chunks.append(_chunk(ChunkKind.COMBINED, _uuid(turn), both))
    if said:
        first, goal = next(((turn, asked) for turn, asked, _ in said if asked), (said[0][0], ""))
        result = next((turn.replies[-1].text for turn, _, answered in reversed(said) if answered), "")
        text = f"GOAL: {_head(goal, MAX_TOKENS)}\nRESULT: {result}"
        chunks.append(_chunk(ChunkKind.SUMMARY, _uuid(first), text, 2 * MAX_TOKENS))
    return [chunk for chunk in chunks if chunk.text]


def _uuid(turn: Turn) -> str:
    return (turn.prompt or turn.events[0]).uuid


def _asked(turn: Turn) -> str:
    return turn.prompt.text if turn.prompt else ""


def _answered(turn: Turn) -> str:
    """The closing reply, which sums the turn up, or failing that the narration."""
    return turn.closing.text if turn.closing else "\n".join(reply.text for reply in turn.replies[:20])


def _head(text: str, limit: int) -> str:
    return tokens.head(" ".join(text[: limit * 8].split()), limit, tokens.EMBEDDING)


def _chunk(kind: ChunkKind, uuid: str, text: str, limit: int = MAX_TOKENS) -> Chunk:
    text = _head(text, limit)
    return Chunk(kind, uuid, text, tokens.count(text, tokens.EMBEDDING))

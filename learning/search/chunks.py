"""What is embedded of a session: the person's and the agent's words, in four kinds of chunk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from learning.models.search import ChunkKind
from learning.text.wording import terms_of
from sessions_app.transcripts import llm_tokens
from sessions_app.transcripts.turns import Turn

MAX_TURNS = 100  # only a session's last turns are embedded, though the words of all are indexed
# Embedding costs by the token, so what says little of the meaning is dropped: ```code```, https://example.com,
# <tags>, the src/shop/ of src/shop/cart.py, and hashes such as 9d41c7e.
_NOISE = re.compile(
    r"```.*?(?:```|$)|https?://\S+|<[^<>\n]{1,80}>|(?<![\w.~/-])(?:[\w.~-]*/){2,}|\b(?=[a-f]*\d)[0-9a-f]{7,}\b", re.S
)
# Punctuation, symbols and emoji, except the apostrophe of "don't"
_PUNCTUATION = re.compile(r"(?:(?!'[a-z])[\0-/:-@\[-`{-\x7f\u2000-\u2bff\ufe0f\U0001f000-\U0001faff])+")


@dataclass(frozen=True, slots=True)
class TextChunk:
    kind: ChunkKind
    uuid: str
    text: str
    tokens: int
    parts: tuple["TextChunk", ...] = ()  # if any, its vector is their mean, which spares embedding the text twice


def chunks_of(turns: Sequence[Turn], limit: int) -> list[TextChunk]:
    """Returns the texts to embed, with `limit` tokens from the start of what each side said in a turn."""
    said = [turn for turn in turns if turn.replies or turn.typed]
    chunks = []
    for turn in said[-MAX_TURNS:]:
        if turn is not said[0] and turn is not said[-1] and _is_routine(turn):
            continue
        sides = (_prompt_chunk(turn, limit), _reply_chunk(turn, limit))
        if parts := tuple(side for side in sides if side):
            text = "\n".join(part.text for part in parts)
            size = sum(part.tokens for part in parts)
            chunks += [*parts, TextChunk(ChunkKind.COMBINED, parts[0].uuid, text, size, parts)]
    goal = next(filter(None, (_prompt_chunk(turn, limit) for turn in said)), None)
    result = next(filter(None, (_reply_chunk(turn, limit) for turn in reversed(said))), None)
    if ends := tuple(end for end in (goal, result) if end):
        text = f"GOAL: {goal.text if goal else ''}\nRESULT: {result.text if result else ''}"
        chunks.append(TextChunk(ChunkKind.SUMMARY, ends[0].uuid, text, sum(end.tokens for end in ends), ends))
    return chunks


def _is_routine(turn: Turn) -> bool:
    """Whether a turn's prompt, such as "yes, commit and push", names no subject."""
    return not turn.prompt or len(terms_of(turn.prompt.text[:300]).distinctive) < 3


def _prompt_chunk(turn: Turn, limit: int) -> TextChunk | None:
    return _chunk(ChunkKind.USER, turn.prompt.uuid, turn.prompt.text, limit) if turn.prompt else None


def _reply_chunk(turn: Turn, limit: int) -> TextChunk | None:
    """Returns a chunk of the closing reply, which sums the turn up, or else of the turn's other replies."""
    replies = [turn.closing] if turn.closing else turn.replies[:20]
    text = "\n".join(reply.text for reply in replies)
    return _chunk(ChunkKind.ASSISTANT, replies[0].uuid, text, limit) if replies else None


def _chunk(kind: ChunkKind, uuid: str, text: str, limit: int) -> TextChunk | None:
    # Each step is given only as many characters as `limit` tokens could need.
    prose = _NOISE.sub(" ", text[: limit * 30])
    words = _PUNCTUATION.sub(" ", prose[: limit * 12]).strip()
    start = llm_tokens.head(words[: limit * 8], limit, llm_tokens.EMBEDDING)
    return TextChunk(kind, uuid, start, llm_tokens.count(start, llm_tokens.EMBEDDING)) if start else None

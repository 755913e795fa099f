"""A typed turn and its surroundings as numbers. Words are hashed, so the weights hold no vocabulary."""

import math
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise

from sessions_app.transcripts.events import WRITE_TOOLS, Outcome
from sessions_app.transcripts.turns import Turn

BUCKETS = 1 << 15
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w+|[?!]|[\U0001f300-\U0001faff]")


def words(text: str) -> list[str]:
    """Chinese and Japanese are cut into characters. Apostrophes are dropped, as half of all people drop them."""
    return _WORD.findall(re.sub("['’]", "", text.lower()))


def features(turn: Turn) -> dict[int, float]:
    assert turn.prompt
    said = words(turn.prompt.text[:1000])
    before = turn.previous.replies[-1].text if turn.previous and turn.previous.replies else ""
    answer = turn.replies[0].text if turn.replies else ""
    found: dict[int, float] = {}
    for group, scale, names in (
        ("said", 1.0, _grams(["^", *said, "$"])),
        ("opening", 0.5, _grams(["^", *said[:4]])),
        ("before", 0.4, _grams(words(before[-200:]))),
        ("answer", 0.7, _grams(["^", *words(answer[:200])[:15]])),
        ("shape", 0.8, _shape(turn, len(said))),
    ):
        buckets = {zlib.crc32(f"{group} {name}".encode()) % BUCKETS for name in names}
        for bucket in buckets:
            found[bucket] = found.get(bucket, 0) + scale / math.sqrt(len(buckets))
    return found


def _grams(items: list[str]) -> Iterable[str]:
    return [*items, *map(" ".join, pairwise(items))]


def _shape(turn: Turn, length: int) -> Iterator[str]:
    assert turn.prompt
    yield f"via {turn.prompt.detail.get('via')}"
    yield f"length {length.bit_length()}"
    yield f"edits after {any(call.tool_name in WRITE_TOOLS for call in turn.calls)}"
    if not (previous := turn.previous) or not (previous.calls or previous.replies):
        yield "first"
        return
    yield f"interrupted {previous.interrupted}"
    yield f"edited {any(call.tool_name in WRITE_TOOLS for call in previous.calls)}"
    yield f"refused {any(call.outcome == Outcome.REFUSED for call in previous.calls)}"

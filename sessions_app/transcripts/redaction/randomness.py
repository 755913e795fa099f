"""Telling random characters from code and English, by which characters follow which."""

import math
from functools import cache
from itertools import pairwise
from pathlib import Path

from sessions_app.transcripts.redaction.patterns import lazy_pattern

CHARACTERS = "".join(map(chr, range(ord("!"), ord("~") + 1)))
# Row a, column b: the bits of surprise when b follows a in source code, as a hex digit. See tools/fit_randomness.py.
TABLE = Path(__file__).with_name("pair_costs.txt")

_RUN_COST = 2  # of the next character in xxxx or 1234, which people type as examples
_ALPHABETS = [
    (lazy_pattern(pattern), math.log2(size))
    for pattern, size in [
        (rb"[0-9a-f-]+|[0-9A-F-]+", 16),  # 9d41c7e3-b2a1
        (rb"[a-z]+|[A-Z]+", 26),  # qzkvhw
        (rb"[a-z0-9]+|[A-Z0-9]+", 36),  # q7zk4w
        (rb"[\w+/=.-]+", 64),  # q7Zk_4+w
    ]
]
_LONG_PART = lazy_pattern(rb"[A-Za-z0-9]{16,}|[0-9a-f-]{36}")  # what follows `prod_` in prod_9d41c7e3b2a19d41


def randomness(value: bytes) -> float:
    """Return the bits of evidence that `value`, or a long part of it, was drawn at random.

    Code and words score about -2 a character, random characters about +3.
    """
    return max(map(_evidence, {value, *_LONG_PART.findall(value)}))


def _evidence(value: bytes) -> float:
    """Return the log of how much likelier `value` is as a draw from its own alphabet than as code."""
    as_random = next((bits for alphabet, bits in _ALPHABETS if alphabet.fullmatch(value)), math.log2(len(CHARACTERS)))
    as_code = list(filter(None, map(_pair_costs().get, pairwise(value))))
    return sum(as_code) - as_random * len(as_code)


@cache
def _pair_costs() -> dict[tuple[int, int], int]:
    return {
        (first, second): _RUN_COST if second - first in (0, 1) and chr(first).isalnum() else max(1, int(cost, 16))
        for first, row in zip(CHARACTERS.encode(), TABLE.read_text().split(), strict=True)
        for second, cost in zip(CHARACTERS.encode(), row, strict=True)
    }

"""Where a value starts and ends, by its quotes or by what surrounds it."""

import re
from typing import NamedTuple

from sessions_app.transcripts.redaction.patterns import MARK, lazy_pattern, matched
from sessions_app.transcripts.redaction.randomness import randomness

_OPENING = lazy_pattern(rb"""(?:[bruf@$]|[LN](?=["']))?(\\{0,7})("{3}|'{3}|["'`])""")  # ", b', \" inside JSON
_UNQUOTED = lazy_pattern(rb"(?:[^\s\\]+|\\(?!\\*[nr]))*+")  # up to a space, or to a line's end that JSON spells \n
_PLAIN = lazy_pattern(rb"(?:%s|[\w+/=.~%%-])+(?=[&;,\\\"'`<)}\]|])" % re.escape(MARK.encode()))  # q7Zk in q7Zk&page=2
_CLOSERS = b"""\\"'`,;.)}]>"""


class Value(NamedTuple):
    start: int
    end: int
    quoted: bool


def read_value(data: bytes, start: int, limit: int, closer: bytes = b"", ends_line: bool = False) -> Value:
    """Return the value at `start`, without its quotes, reading no further than `limit`.

    An unquoted one ends at a space or at `closer`. With `ends_line`, punctuation at its end is part of it.
    """
    if opening := _OPENING.match(data, start, limit):
        return _read_quoted(data, opening, limit)
    word = matched(_UNQUOTED, data, start, limit)
    if closer and closer in word:
        return Value(start, start + len(word[: word.index(closer)].rstrip(b"\\")), False)
    if plain := _PLAIN.match(word):
        rest = word[plain.end() :]
        if not rest.strip(_CLOSERS) or rest.startswith((b'">', b"</")) or randomness(rest[:40]) < -4:
            return Value(start, start + plain.end(), False)
    return Value(start, start + len(word if ends_line else word.rstrip(_CLOSERS)), False)


def _read_quoted(data: bytes, opening: re.Match[bytes], limit: int) -> Value:
    start = opening.end()
    backslashes, quote = opening.groups()
    # Inside JSON a closing quote is \", and an escaped one \\\".
    escape = len(backslashes) + 1
    inside = re.compile(rb"(?:\\{%d}.|(?!%s).)*+" % (2 * escape - 1, re.escape(backslashes + quote)))
    end = start + len(matched(inside, data, start, limit))
    if not data.startswith(backslashes + quote, end):  # cut short, or it goes on over several lines
        end = start + len(matched(_UNQUOTED, data, start, limit))
    return Value(start, end, True)

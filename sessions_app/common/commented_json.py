"""Reading JSON that holds comments, as Gemini's settings may."""

from __future__ import annotations

import re

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.S)  # "a // b", // c or /* d */


def comments_in(text: str) -> list[str]:
    return [comment for comment in _STRING_OR_COMMENT.findall(text) if comment]


def without_comments(text: str) -> str:
    """The text with spaces in place of its comments, so that everything else stays at its line and column."""
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)

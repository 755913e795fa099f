"""What the finders share.

Each finder has `find`, which gives the spans of the secrets in decoded text, and `HINT`, a pattern that matches
wherever `find` could find one, in that text and also in its JSON spelling. Patterns that search a whole text run on
RE2, which takes linear time. Python's `re` only reads a bounded stretch from a known place.
"""

import re
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any, AnyStr, cast

import re2

MARK = "[REDACTED]"

Span = tuple[int, int]

SPACE = r"(?:[ \t]|\\+t)"  # a space or a tab, which JSON spells \t
NEWLINE = r"(?:\r?\n|(?:\\+r)?\\+n)"
QUOTE = r"""(?:\\*["'`])"""  # ", or \" inside JSON


class LinearPattern:
    """An RE2 pattern over bytes, compiled on first use. It is much quicker if it need not capture `groups`."""

    def __init__(self, pattern: str, groups: bool = False) -> None:
        self.pattern = pattern
        self.groups = groups

    def search(self, data: bytes, start: int = 0) -> re.Match[bytes] | None:
        return next(self.finditer(data, start), None)

    def finditer(self, data: bytes, start: int = 0) -> Iterator[re.Match[bytes]]:
        return iter(self._compiled.finditer(data, start))

    def first_end(self, data: bytes, start: int = 0) -> int:
        """Return where the first match ends, or 0 if there is none. RE2 is spared the search for where it starts."""
        match = self._up_to_match.match(data, start)
        return int(match.end()) if match else 0

    @cached_property
    def _compiled(self) -> Any:
        return self._compile(self.pattern)

    @cached_property
    def _up_to_match(self) -> Any:
        return self._compile(f"(?s:.*?)(?:{self.pattern})")

    def _compile(self, pattern: str) -> Any:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.never_capture = not self.groups
        options.max_mem = 32 << 20  # room to keep every state of the hints that a long history reaches
        return re2.compile(pattern.encode(), options)


class _UncompiledPattern:
    def __init__(self, pattern: str | bytes) -> None:
        self.pattern = pattern

    def __getattr__(self, name: str) -> Any:
        method = getattr(re.compile(self.pattern), name)
        setattr(self, name, method)  # so that it is looked up only once
        return method


def lazy_pattern(pattern: AnyStr) -> re.Pattern[AnyStr]:
    """Return a pattern that `re` compiles on first use. A laptop redacts every prompt, and few hold any hint."""
    return cast(re.Pattern[AnyStr], _UncompiledPattern(pattern))


def matched(pattern: re.Pattern[bytes], data: bytes, start: int = 0, limit: int = sys.maxsize) -> bytes:
    """Return what `pattern` matches at `start`, or nothing."""
    match = pattern.match(data, start, limit)
    return match[0] if match else b""

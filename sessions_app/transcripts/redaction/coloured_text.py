"""Reading past a terminal's colour codes, which `grep --color` puts in the middle of a secret."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from sessions_app.common.colours import AFTER_ESCAPE
from sessions_app.transcripts.redaction.patterns import Span, lazy_pattern

HINT = r"(?:\x1b|\\u001[bB])\["
_CODE = lazy_pattern(rf"((?:\x1b|\\{{1,4}}u001[bB]){AFTER_ESCAPE})".encode())  # ESC[01;31m, also as JSON spells it


def find_through_colours(data: bytes, find: Callable[[bytes], Iterable[Span]]) -> Iterator[Span]:
    """Yield what `find` finds in `data` without its colour codes, as spans of `data` itself."""
    parts = _CODE.split(data) if b"\x1b" in data or b"u001" in data else [data]
    texts = parts[::2]
    codes = parts[1::2]
    text_ends = list(accumulate(map(len, texts)))
    removed = [0, *accumulate(map(len, codes))]  # the bytes of codes before each text
    for start, end in find(b"".join(texts)):
        yield start + removed[bisect_right(text_ends, start)], end + removed[bisect_right(text_ends, end - 1)]

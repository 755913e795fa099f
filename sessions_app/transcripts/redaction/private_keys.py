"""Finding the lines of a private key, which may be cut short, numbered, or prefixed by grep or a diff."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from sessions_app.transcripts.redaction.patterns import LinearPattern, Span, lazy_pattern
from sessions_app.transcripts.redaction.randomness import randomness

# A key's first or last line, or the bytes with which the body of an RSA or OpenSSH key starts.
HINT = (
    r"(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-|Private-Lines: "
    r"|MII[A-Za-z0-9+/]{3}IBA(?:AKC|DANBgkq)|b3BlbnNzaC1rZXktdjE"
)
_MARKER = LinearPattern(HINT)
_BASE64 = lazy_pattern(rb"\\+[nrt]|((?:[A-Za-z0-9+/]|\\/)+={0,2})")  # skips the n of \n
_BLANK = lazy_pattern(rb"(?:\s|\\+[nr])*")
_MAX_GAP = 250  # bytes between two lines: room for a path before each, or an encrypted key's headers
_FULL_LINE = 60


def find(data: bytes) -> Iterator[Span]:
    markers = [(marker.start(), marker[0].startswith(b"END")) for marker in _MARKER.finditer(data)]
    for (start, follows_end), (end, precedes_end) in pairwise([(0, True), *markers, (len(data), False)]):
        if precedes_end:
            lines = _key_lines(data, reversed(list(_runs(data, start, end))), end)
            yield from _joined(data, lines[::-1])
        if not follows_end:
            yield from _joined(data, _key_lines(data, _runs(data, start, end), start))


def _runs(data: bytes, start: int, end: int) -> Iterator[Span]:
    """Yield each run of base64 characters."""
    return (run.span() for run in _BASE64.finditer(data, start, end) if run[1])


def _key_lines(data: bytes, runs: Iterable[Span], position: int) -> list[Span]:
    """Return the runs that are lines of a key, going away from its marker at `position` until they stop."""
    lines = []
    for start, end in runs:
        if min(abs(start - position), abs(end - position)) > _MAX_GAP:
            break
        run = data[start:end]
        is_full_line = len(run) >= _FULL_LINE and run.count(b"/") < 6  # a long path has more slashes
        is_last_line = run.endswith(b"=") and len(run) % 4 == 0  # which may be short
        if is_full_line or randomness(run[:100]) > (0 if is_last_line else 15):
            lines.append((start, end))
            position = end
    return lines


def _joined(data: bytes, lines: list[Span]) -> list[Span]:
    """Return the lines, joining into one span those with only a line break between them."""
    spans: list[Span] = []
    for start, end in lines:
        if spans and _BLANK.fullmatch(data, spans[-1][1], start):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans

"""Reading a transcript's new bytes in bounded pieces, for the importer and the shipper alike.

A cursor is an offset and a fingerprint, which is the CRC-32 of every byte before that offset. The server can extend a
fingerprint without keeping the original bytes, and it does not depend on how the file was cut.
"""

import json
import os
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from sessions_app.common.json_lines import MAX_LINE, open_transcript

PIECE = 1 << 20  # bytes
MAX_LINES = 100_000  # in one piece; each takes far more memory than the byte or two that it may have
OVERSIZED = f"longer than the limit of {MAX_LINE >> 20} MiB"

Cursor = tuple[int, int]


class Piece:
    """Whole lines that start at `offset`. Or, with `skip` and no data, one oversized line that ends at that cursor.

    Both cursors are in the file's own bytes, and stay so if `data` is later redacted.
    """

    def __init__(self, offset: int, fingerprint: int, data: bytes, skip: Cursor | None = None) -> None:
        self.offset = offset
        self.fingerprint = fingerprint
        self.data = data
        self.skip = skip
        self.end, self.end_fingerprint = skip or (offset + len(data), zlib.crc32(data, fingerprint))


def stamp(path: str) -> str:
    """Return a text that changes whenever the file does."""
    status = os.stat(path)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def length(path: str) -> int:
    """Return the number of bytes that there are to read, which for a compressed file is not its size."""
    with open_transcript(path) as file:
        return file.seek(0, os.SEEK_END)


def read_pieces(path: str, offset: int, fingerprint: int, size: int = PIECE) -> Iterator[Piece]:
    """Yield what follows the cursor, or the whole file if what precedes it has changed. A half-written line waits."""
    with open_transcript(path) as file:
        if _cursor_after(file, offset) != (offset, fingerprint):
            file.seek(0)
            offset = fingerprint = 0
        while True:
            lines, rest = _read_lines(file, size)
            if lines:
                piece = Piece(offset, fingerprint, lines)
                yield piece
                offset, fingerprint = piece.end, piece.end_fingerprint
            if rest:
                line_end = _end_of_oversized_line(file, rest, offset, fingerprint)
                if not line_end:
                    return
                yield Piece(offset, fingerprint, b"", skip=line_end)
                offset, fingerprint = line_end
            elif not lines:
                return


def _read_lines(file: BinaryIO, size: int) -> tuple[bytes, bytes]:
    """Return about `size` bytes of whole lines, and the start of an oversized or half-written line if one follows."""
    start = file.tell()
    data = file.read(size)
    if data.count(b"\n") >= MAX_LINES:
        data = data[: MAX_LINES - 1]
        file.seek(start + len(data))
    if not data or data.endswith(b"\n"):
        return data, b""
    cut = data.rfind(b"\n") + 1
    lines = data[:cut]
    last = data[cut:] + file.readline(MAX_LINE)
    if len(last) <= MAX_LINE and (last.endswith(b"\n") or _is_record(last)):
        return lines + last, b""
    return lines, last


def _end_of_oversized_line(file: BinaryIO, part: bytes, offset: int, fingerprint: int) -> Cursor | None:
    """Return the cursor after the line that starts with `part`, or None if the line's end is not written yet."""
    if len(part) < MAX_LINE:
        return None
    while part:
        offset += len(part)
        fingerprint = zlib.crc32(part, fingerprint)
        if part.endswith(b"\n"):
            return offset, fingerprint
        part = file.readline(PIECE)
    return None


def _cursor_after(file: BinaryIO, length: int) -> Cursor:
    """Read the first `length` bytes of a file, or all of a shorter one, and return the cursor there."""
    offset = fingerprint = 0
    while data := file.read(min(PIECE, length - offset)):
        offset += len(data)
        fingerprint = zlib.crc32(data, fingerprint)
    return offset, fingerprint


def _is_record(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False

"""Reading a transcript's new bytes in bounded pieces, for importer and shipper alike."""

from __future__ import annotations

import json
import os
import zlib

from sessions_app.common.transcript_files import MAX_LINE, open_transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

PIECE = 1 << 20
MAX_LINES = 100_000  # in one piece; each takes far more memory than the byte or two that it may have
OVERSIZED = f"longer than the limit of {MAX_LINE >> 20} MiB"


class Piece:
    """Whole lines from `offset`, or in their place one oversized line that is passed over.

    A fingerprint is the CRC-32 of every byte before an offset. The server can extend it without
    keeping the original bytes, and it does not depend on how the file was cut.
    """

    def __init__(self, offset: int, fingerprint: int, data: bytes, skip: tuple[int, int] | None = None) -> None:
        self.offset, self.fingerprint, self.data, self.skip = offset, fingerprint, data, skip
        self.end, self.end_fingerprint = skip or (offset + len(data), zlib.crc32(data, fingerprint))


def stamp(path: str) -> str:
    """Changes whenever the file does."""
    status = os.stat(path)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def length(path: str) -> int:
    """The number of bytes that there are to read, which for a compressed file is not its size."""
    with open_transcript(path) as file:
        return file.seek(0, os.SEEK_END)


def read_pieces(path: str, offset: int, fingerprint: int, size: int = PIECE) -> Iterator[Piece]:
    """What follows the cursor; the whole file if what precedes it has changed. A half-written line waits."""
    with open_transcript(path) as file:
        if _fingerprint(file, offset) != (offset, fingerprint):
            offset = fingerprint = file.seek(0)
        while data := file.read(size):
            last = b""
            if data.count(b"\n") >= MAX_LINES:
                data = data[: MAX_LINES - 1]
                file.seek(offset + len(data))
            if not data.endswith(b"\n"):
                data, newline, last = data.rpartition(b"\n")
                data, last = data + newline, last + file.readline(MAX_LINE)
            whole = last.endswith(b"\n") or _is_record(last)
            if whole and len(last) <= MAX_LINE:
                data, last = data + last, b""
            if data:
                yield (piece := Piece(offset, fingerprint, data))
                offset, fingerprint = piece.end, piece.end_fingerprint
            if last:
                if not (skip := _pass_over(file, last, offset, fingerprint)):
                    return
                yield Piece(offset, fingerprint, b"", skip)
                offset, fingerprint = skip


def _pass_over(file: BinaryIO, part: bytes, offset: int, fingerprint: int) -> tuple[int, int] | None:
    """The cursor after the oversized line that starts with `part`, once its end is written."""
    if len(part) < MAX_LINE:
        return None
    while part:
        offset, fingerprint = offset + len(part), zlib.crc32(part, fingerprint)
        if part.endswith(b"\n"):
            return offset, fingerprint
        part = file.readline(PIECE)
    return None


def _fingerprint(file: BinaryIO, length: int) -> tuple[int, int]:
    read = fingerprint = 0
    while data := file.read(min(PIECE, length - read)):
        read, fingerprint = read + len(data), zlib.crc32(data, fingerprint)
    return read, fingerprint


def _is_record(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False

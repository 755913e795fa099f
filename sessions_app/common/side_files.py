"""What an agent keeps about a session outside its transcripts, such as a large tool result or a thread's name.

A side file travels and is stored as a transcript of one record, so it is redacted and archived like any other line.
"""

import json
import os
import zlib
from collections.abc import Callable
from typing import NamedTuple

from sessions_app.common.pieces import Piece, stamp

RECORD_TYPE = "side-file"
SOURCE_PREFIX = "side-file:"  # tells a side file's source from a transcript's
MAX_SIZE = 2 << 20  # bytes that are kept of one file. With every byte escaped, its record still fits in a line.

_LEFT_OUT = b"\n[Toldonce keeps %d MiB of this file, and left out its middle.]\n" % (MAX_SIZE >> 20)


class SideFile(NamedTuple):
    source: str  # the name of its source, which no other session shares
    name: str  # its path, relative to the folder of the session's transcript
    stamp: str  # changes whenever its text does
    read: Callable[[], str]

    def read_pieces(self, offset: int, fingerprint: int) -> list[Piece]:
        """Return the whole side file as one piece, or nothing if the cursor shows that it has been read."""
        record = {"type": RECORD_TYPE, "name": self.name, "text": self.read()}
        piece = Piece(0, 0, json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n")
        return [] if (offset, fingerprint) == (piece.end, piece.end_fingerprint) else [piece]


def from_file(path: str, name: str) -> SideFile:
    return SideFile(SOURCE_PREFIX + path, name, stamp(path), lambda: _read_within_limit(path))


def from_text(where: str, name: str, text: str) -> SideFile:
    """Return a side file for one session's part of a file that all sessions share."""
    return SideFile(SOURCE_PREFIX + where, name, str(zlib.crc32(text.encode(errors="replace"))), lambda: text)


def _read_within_limit(path: str) -> str:
    """Return a file's text, or of a larger one than `MAX_SIZE` its start and its end."""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size <= MAX_SIZE:
            return file.read(MAX_SIZE).decode(errors="replace")
        start = file.read(MAX_SIZE // 2)
        file.seek(-(MAX_SIZE // 2), os.SEEK_END)
        end = file.read(MAX_SIZE // 2)
    # Redaction would miss a secret that was cut in two, so a line that was cut is dropped, unless it is the only one.
    start = start.rpartition(b"\n")[0] or start
    end = end.partition(b"\n")[2] or end
    return (start + _LEFT_OUT + end).decode(errors="replace")

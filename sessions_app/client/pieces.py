"""Finding transcript files and reading their new bytes in bounded pieces, for importer and shipper alike."""

from __future__ import annotations

import json
import os
import re
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

PIECE = 1 << 20
MAX_LINE = 16 << 20
OVERSIZED = f"longer than the limit of {MAX_LINE >> 20} MiB"

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NOT_IN_ID = re.compile(r"[^A-Za-z0-9_.:@-]")


class Piece:
    """Whole lines from `offset`, or in their place one oversized line that is passed over.

    A fingerprint is the CRC-32 of every byte before an offset. The server can extend it without
    keeping the original bytes, and it does not depend on how the file was cut.
    """

    def __init__(self, offset: int, fingerprint: int, data: bytes, skip: tuple[int, int] | None = None) -> None:
        self.offset, self.fingerprint, self.data, self.skip = offset, fingerprint, data, skip
        self.end, self.end_fingerprint = skip or (offset + len(data), zlib.crc32(data, fingerprint))


def find_transcripts(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path] if os.path.isfile(path) else []
    return [
        os.path.join(folder, name)
        for folder, _, names in os.walk(path)
        for name in sorted(names)
        if name.endswith(".jsonl") and (name.startswith("agent-") or "/subagents" not in folder[len(path) :])
    ]


def stamp(path: str) -> str:
    """Changes whenever the file does."""
    status = os.stat(path)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def describe(path: str) -> dict[str, str] | None:
    """A file's `session` and first `cwd`, or None while it holds no conversation."""
    name = os.path.basename(path).removesuffix(".jsonl")
    with open(path, "rb") as file:
        # A resumed copy opens with records of the session it came from, so the file's name is the better witness.
        about = describe_lines(iter(lambda: file.readline(MAX_LINE), b""), name if _UUID.fullmatch(name) else "")
    if about and name.startswith("agent-"):  # it belongs where its session began, wherever the agent had gone
        folder = os.path.dirname(path)
        for parent in (f"{folder}/{about['session']}.jsonl", folder.rpartition("/subagents")[0] + ".jsonl"):
            if os.path.isfile(parent) and not os.path.basename(parent).startswith("agent-"):
                return describe(parent) or about
    return about and about | {"session": about["session"] or session_id(name)}


def describe_lines(lines: Iterable[bytes], session: str = "") -> dict[str, str] | None:
    cwd, conversation = "", False
    for line in lines:
        try:
            record = json.JSONDecoder(strict=False).raw_decode(line.decode("utf-8-sig", "replace").strip())[0]
            session, cwd = session or _text(record.get("sessionId")), cwd or _text(record.get("cwd"))
            conversation = conversation or record.get("type") in ("user", "assistant")
        except (ValueError, AttributeError, RecursionError):
            conversation = conversation or (bool(line.strip()) and line.endswith(b"\n"))  # to be reported
        if session and cwd:
            break
    return {"session": session_id(session), "cwd": cwd} if cwd or conversation else None


def session_id(name: str) -> str:
    return _NOT_IN_ID.sub("-", name)[:200]


def read_pieces(path: str, offset: int, fingerprint: int, size: int = PIECE) -> Iterator[Piece]:
    """What follows the cursor; the whole file if what precedes it has changed. A half-written line waits."""
    with open(path, "rb") as file:
        if _fingerprint(file, offset) != (offset, fingerprint):
            offset = fingerprint = file.seek(0)
        while data := file.read(size):
            last = b""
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


def _text(value: object) -> str:
    return value.replace("\0", "").encode(errors="replace").decode()[:600] if isinstance(value, str) else ""

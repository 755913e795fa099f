"""Finding transcript files, opening them as JSON lines, and telling whose they are."""

from __future__ import annotations

import io
import json
import os
import re
import sys

from sessions_app.common.agents import CLAUDE_CODE, CODEX, GEMINI, agent
from sessions_app.common.repository import normalise_remote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, BinaryIO

    Record = dict[str, Any]

MAX_LINE = 16 << 20

_ZSTD = b"\x28\xb5\x2f\xfd"


class NotATranscript(ValueError):
    def __init__(self) -> None:
        super().__init__("not a transcript of Claude Code, Codex or Gemini")


def find_transcripts(path: str) -> list[str]:
    """The files at or below `path` that are named like a transcript. Links to folders are followed, each once."""
    if not os.path.isdir(path):
        return [path] if os.path.isfile(path) else []
    found, seen = [], set()
    for folder, below, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            below.clear()
            continue
        seen.add(real)
        below.sort()
        found += [os.path.join(folder, name) for name in sorted(names) if _is_named_like_one(name, folder, path)]
    return found


def open_transcript(path: str) -> BinaryIO:
    """Open a transcript as JSON lines, also if Codex compressed it or Gemini wrote it as one document."""
    file = open(path, "rb")  # noqa: SIM115
    start = file.peek(8)[:8]
    if start.startswith(_ZSTD):
        with file:
            return _decompressed(file)
    if start.removeprefix(b"\xef\xbb\xbf").startswith((b"{\n", b"{\r\n")):
        with file:
            return io.BytesIO(_document_as_lines(file.read()))
    return file


def describe(path: str) -> dict[str, str] | None:
    """A file's `provider`, `session` and first `cwd`, or None while it holds no conversation.

    `remote` is the one that the file records, if its folder is gone and cannot be asked.
    """
    with open_transcript(path) as file:
        about = describe_stream(file, path)
    return about | {"remote": ""} if about and os.path.isdir(about["cwd"]) else about


def describe_stream(file: BinaryIO, path: str = "") -> dict[str, str] | None:
    """As `describe`. With no `path`, no other file is looked at."""
    if not (provider := _provider_of(file)):
        return None
    file.seek(0)
    if not (about := agent(provider).describe(records_in(lines_of(file)), path)):
        return None
    cwd, remote = (_storable(text) for text in (about["cwd"], normalise_remote(about.get("remote", ""))))
    return {"provider": provider, "session": session_id(about["session"]), "cwd": cwd, "remote": remote}


def lines_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.readline(MAX_LINE), b"")


def records_in(lines: Iterable[bytes]) -> Iterator[Record]:
    """The lines that start with a JSON object, decoded."""
    decode: Callable[[str], tuple[Any, int]] = json.JSONDecoder(strict=False).raw_decode
    for line in lines:
        try:
            record = decode(line.decode("utf-8-sig", "replace").strip())[0]
        except (ValueError, RecursionError):
            continue
        if isinstance(record, dict):
            yield record


def session_id(name: str) -> str:
    """`name` in the characters that a session's id may have."""
    return re.sub(r"[^A-Za-z0-9_.:@-]", "-", name)[:200]


def is_uuid(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", name))


def _is_named_like_one(name: str, folder: str, top: str) -> bool:
    if name.endswith(".json"):
        return name.startswith("session-") or os.path.basename(os.path.dirname(folder)) == "chats"
    lines = name.endswith((".jsonl", ".jsonl.zst"))
    return lines and (name.startswith("agent-") or "/subagents" not in folder[len(top) :])


def _provider_of(file: BinaryIO) -> str:
    """The agent that wrote the first record of a known format; nothing if no line has been finished yet."""
    for record in records_in(lines_of(file)):
        for provider in (GEMINI, CODEX, CLAUDE_CODE):  # Gemini's header would also pass for Claude Code's
            if agent(provider).wrote(record):
                return provider
    file.seek(0)
    if any(line.strip() and (line.endswith(b"\n") or line[:1] != b"{") for line in lines_of(file)):
        raise NotATranscript
    return ""


def _decompressed(file: BinaryIO) -> BinaryIO:
    """The one use of a package in the client. No hook gets here: only the importer and the shipper do."""
    import site
    import tempfile

    if sys.flags.no_site:
        site.main()
    import zstandard

    plain = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        zstandard.ZstdDecompressor().copy_stream(file, plain)
    except zstandard.ZstdError as error:
        plain.close()
        raise OSError(0, f"damaged ({error})") from None
    plain.seek(0)
    return plain


def _document_as_lines(data: bytes) -> bytes:
    """A header, then each message. Without `lastUpdated`, a document that gains messages only gains lines."""
    try:
        header = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
        messages = list(header.pop("messages"))
    except (ValueError, KeyError, TypeError, RecursionError):
        return data
    header.pop("lastUpdated", None)
    return "".join(json.dumps(record) + "\n" for record in (header, *messages)).encode()


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()[:600]

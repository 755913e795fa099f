"""Finding transcript files and reading them as JSON lines, whichever agent wrote them."""

import codecs
import io
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

Record = dict[str, Any]  # one line of a transcript, decoded

MAX_LINE = 16 << 20  # bytes

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def find_transcripts(path: str) -> list[str]:
    """Return the files at or below `path` that are named like a transcript. A link to a folder is followed once."""
    if not os.path.isdir(path):
        return [path] if os.path.isfile(path) else []
    found = []
    visited = set()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        real_folder = os.path.realpath(folder)
        if real_folder in visited:
            subfolders.clear()
            continue
        visited.add(real_folder)
        subfolders.sort()
        found += [os.path.join(folder, name) for name in sorted(names) if _is_transcript_name(name, folder, path)]
    return found


def open_transcript(path: str) -> BinaryIO:
    """Open a transcript as JSON lines, also if Codex compressed it or Gemini wrote it as one document."""
    file = open(path, "rb")  # noqa: SIM115
    start = file.peek(8)[:8]
    if start.startswith(_ZSTD_MAGIC):
        with file:
            return _decompressed(file)
    if start.removeprefix(codecs.BOM_UTF8).startswith((b"{\n", b"{\r\n")):
        with file:
            return io.BytesIO(_document_as_lines(file.read()))
    return file


def lines_of(file: BinaryIO) -> Iterator[bytes]:
    """Yield a file's lines. One that is longer than `MAX_LINE` comes in several parts."""
    return iter(lambda: file.readline(MAX_LINE), b"")


def records_of(file: BinaryIO) -> Iterator[Record]:
    """Yield the JSON object that starts each line, and pass over lines that have none."""
    decoder = json.JSONDecoder(strict=False)
    for line in lines_of(file):
        try:
            record, _ = decoder.raw_decode(line.decode("utf-8-sig", "replace").strip())
        except (ValueError, RecursionError):
            continue
        if isinstance(record, dict):
            yield record


def first_record(path: str) -> Record:
    """Return a transcript's first record, or an empty one if it has none."""
    with open_transcript(path) as file:
        return next(records_of(file), {})


def safe_session_id(name: str) -> str:
    """Return `name` in the characters, and within the length, that a session's id may have."""
    return re.sub(r"[^A-Za-z0-9_.:@-]", "-", name)[:200]


def _is_transcript_name(name: str, folder: str, top: str) -> bool:
    if name.endswith(".json"):  # Gemini's older format: a session, or a subagent in `chats/SESSION/`
        return name.startswith("session-") or os.path.basename(os.path.dirname(folder)) == "chats"
    if not name.endswith((".jsonl", ".jsonl.zst")):
        return False
    # Claude Code keeps logs of other kinds among its subagents' transcripts.
    return name.startswith("agent-") or "/subagents" not in folder[len(top) :]


def _decompressed(file: BinaryIO) -> BinaryIO:
    """Return a temporary file with the contents of a zstd file. No hook gets here, so the imports wait until now."""
    import site
    import tempfile

    if sys.flags.no_site:  # the shipper starts without the installed packages on its path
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
    """Return a Gemini document as a line for its header and a line for each message; other data unchanged."""
    try:
        header = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
        messages = list(header.pop("messages"))
    except (ValueError, KeyError, TypeError, RecursionError):
        return data
    header.pop("lastUpdated", None)  # so that a document that gains messages only gains lines
    return "".join(json.dumps(record) + "\n" for record in (header, *messages)).encode()

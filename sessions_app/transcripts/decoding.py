"""Raw transcript bytes to redacted records. A bad line costs only itself."""

import codecs
import json
import re
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import orjson

from sessions_app.common.json_lines import MAX_LINE, Record
from sessions_app.common.pieces import OVERSIZED
from sessions_app.common.tools import part_of
from sessions_app.transcripts.redaction import redact, redact_value, suspect_spans

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_RECORD_START = re.compile(r'\{\s*"(?:parentUuid|type|timestamp|id)"\s*:')  # {"type":
# Like the strict parser, it reads a number too large for 64 bits as a float.
_LENIENT = json.JSONDecoder(strict=False, parse_int=lambda digits: (int if len(digits) < 19 else float)(digits))
_NOT_SPACE = re.compile(r"\S")
_MAX_DEPTH = 100


@dataclass
class DecodedLines:
    records: list[Record] = field(default_factory=list)
    archive: list[bytes] = field(default_factory=list)  # each line, redacted; an unchanged one byte for byte
    skipped: list[tuple[int, str]] = field(default_factory=list)  # line number and cause


def read_lines(data: bytes, first_number: int = 1) -> DecodedLines:
    """Decode and redact whole lines of a transcript. `first_number` is the first one's number in its file."""
    lines = DecodedLines()
    suspects = suspect_spans(data)
    start = 0
    # Only the newline byte ends a record: U+2028 and its kin occur inside strings.
    for number, raw in enumerate(data.split(b"\n"), first_number):
        end = start + len(raw)
        if len(raw) > MAX_LINE:
            lines.skipped.append((number, OVERSIZED))
        elif line := raw.strip().removeprefix(codecs.BOM_UTF8):
            may_hold_secret = bisect_left(suspects, start) != bisect_left(suspects, end)
            if problem := _read_line(line, may_hold_secret, lines):
                lines.skipped.append((number, problem))
        start = end + 1
    return lines


def redact_lines(data: bytes) -> bytes:
    """Return `data` with each line that may hold a secret as it would be archived. No line is added or removed."""
    parts = []
    position = 0
    for suspect in suspect_spans(data):
        start = data.rfind(b"\n", 0, suspect) + 1
        end = data.find(b"\n", suspect) + 1 or len(data)
        line = data[start:end].removesuffix(b"\n")
        parts += [data[position:start], *read_lines(line).archive]
        position = start + len(line)
    return b"".join([*parts, data[position:]])


def _read_line(line: bytes, may_hold_secret: bool, lines: DecodedLines) -> str:
    """Add a line to `lines`. Return why it could not be read, or "" if it could."""
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        return _salvage(line, f"not valid JSON ({error.msg})", lines)
    if not isinstance(record, dict):
        return _keep_broken(line.decode(), "not a JSON object", lines)
    try:
        if may_hold_secret and (redacted := redact_value(record)) != record:
            record = redacted
            line = orjson.dumps(redacted)
        lines.records.append(storable(record) if b"\\u0000" in line else record)
    except (RecursionError, orjson.JSONEncodeError):
        return _keep_broken(line.decode(), "nested too deeply", lines)
    lines.archive.append(line)
    return ""


def _salvage(line: bytes, cause: str, lines: DecodedLines) -> str:
    """Read what a strict parser refuses: lone surrogates, bad UTF-8, joined records, a record after a torn one."""
    text = line.decode(errors="replace").strip("\0")
    position = 0
    problem = ""
    while position < len(text):
        if found := _record_at(text, position):
            record, position = found
            lines.records.append(record)
            lines.archive.append(orjson.dumps(record))
            following = _NOT_SPACE.search(text, position)
            position = following.start() if following else len(text)
        else:
            next_start = _next_record_start(text, position)
            problem = _keep_broken(text[position:next_start], cause, lines)
            position = next_start
    return problem


def _record_at(text: str, position: int) -> tuple[Record, int] | None:
    """Return the redacted record that starts at `position`, and where it ends."""
    try:
        value, end = _LENIENT.raw_decode(text, position)
        record = orjson.loads(orjson.dumps(redact_value(storable(value))))  # NaN and the like become null
    except (ValueError, RecursionError, orjson.JSONEncodeError):
        return None
    return (record, end) if isinstance(record, dict) else None


def _next_record_start(text: str, position: int) -> int:
    """Return where the first whole record after `position` starts, or else the end of `text`."""
    for candidate in islice(_RECORD_START.finditer(text, position + 1), 50):
        found = _record_at(text, candidate.start())
        if found and _is_whole(found[0]):
            return candidate.start()
    return len(text)


def _is_whole(value: Record) -> bool:
    """Return whether an object is a record of some agent, and not a part of one."""
    return "sessionId" in value or ("timestamp" in value and "type" in value and bool({"payload", "id"} & value.keys()))


def _keep_broken(text: str, cause: str, lines: DecodedLines) -> str:
    """Archive what is no record as redacted text, and return `cause`."""
    lines.archive.append(redact(text).encode())
    return cause


def as_object(value: object) -> Record:
    """Return an object that may be given as JSON text."""
    try:
        return part_of(storable(orjson.loads(value)) if isinstance(value, str) else value)
    except (orjson.JSONDecodeError, RecursionError):
        return {}


def storable(value: Any, depth: int = 0) -> Any:
    """Return decoded JSON without NUL or lone surrogates, which databases and encoders refuse."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if depth > _MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {storable(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    return value

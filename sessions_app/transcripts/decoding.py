"""Raw transcript bytes to redacted records. A bad line costs only itself."""

import codecs
import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from sessions_app.common.json_lines import MAX_LINE
from sessions_app.common.pieces import OVERSIZED
from sessions_app.transcripts.fields import Record, as_dict
from sessions_app.transcripts.redaction import redact, redact_value, suspect_spans

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_RECORD_START = re.compile(r'\{\s*"(?:parentUuid|type|timestamp|id)"\s*:')
# Like the strict parser, it reads a number too large for 64 bits as a float.
_LENIENT = json.JSONDecoder(strict=False, parse_int=lambda digits: (int if len(digits) < 19 else float)(digits))
_NOT_SPACE = re.compile(r"\S")
_MAX_DEPTH = 100


@dataclass
class Lines:
    records: list[Record] = field(default_factory=list)
    archive: list[bytes] = field(default_factory=list)  # each line, redacted; an unchanged one byte for byte
    skipped: list[tuple[int, str]] = field(default_factory=list)  # line number and cause


def read_lines(data: bytes, first_number: int = 1) -> Lines:
    lines, suspects, end = Lines(), suspect_spans(data), -1
    # Only the newline byte ends a record: U+2028 and its kin occur inside strings.
    for number, raw in enumerate(data.split(b"\n"), first_number):
        start, end = end + 1, end + 1 + len(raw)
        if len(raw) > MAX_LINE:
            lines.skipped.append((number, OVERSIZED))
        elif line := raw.strip().removeprefix(codecs.BOM_UTF8):
            suspect = bisect_left(suspects, start) != bisect_left(suspects, end)
            if problem := _read_line(line, suspect, lines):
                lines.skipped.append((number, problem))
    return lines


def _read_line(line: bytes, suspect: bool, lines: Lines) -> str:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        return _salvage(line, f"not valid JSON ({error.msg})", lines)
    if not isinstance(record, dict):
        return _keep_broken(line.decode(), "not a JSON object", lines)
    try:
        if suspect and (clean := redact_value(record)) != record:
            record, line = clean, orjson.dumps(clean)
        lines.records.append(storable(record) if b"\\u0000" in line else record)
    except (RecursionError, orjson.JSONEncodeError):
        return _keep_broken(line.decode(), "nested too deeply", lines)
    lines.archive.append(line)
    return ""


def _salvage(line: bytes, cause: str, lines: Lines) -> str:
    """Read what a strict parser refuses: lone surrogates, bad UTF-8, joined records, one after a torn write."""
    text, position, problem = line.decode(errors="replace").strip("\0"), 0, ""
    while position < len(text):
        if found := _record_at(text, position):
            record, position = found
            lines.records.append(record)
            lines.archive.append(orjson.dumps(record))
            position = after.start() if (after := _NOT_SPACE.search(text, position)) else len(text)
        else:
            resume = next(_later_records(text, position), len(text))
            problem, position = _keep_broken(text[position:resume], cause, lines), resume
    return problem


def _record_at(text: str, position: int) -> tuple[Record, int] | None:
    try:
        value, end = _LENIENT.raw_decode(text, position)
        record = orjson.loads(orjson.dumps(redact_value(storable(value))))  # NaN and the like become null
    except (ValueError, RecursionError, orjson.JSONEncodeError):
        return None
    return (record, end) if isinstance(record, dict) else None


def _later_records(text: str, position: int) -> Iterator[int]:
    for _, start in zip(range(50), _RECORD_START.finditer(text, position + 1), strict=False):
        if (found := _record_at(text, start.start())) and _is_whole(found[0]):
            yield start.start()


def _is_whole(value: Record) -> bool:
    """Whether an object is a record of some agent, and not a part of one."""
    return "sessionId" in value or ("timestamp" in value and "type" in value and bool({"payload", "id"} & value.keys()))


def _keep_broken(text: str, cause: str, lines: Lines) -> str:
    lines.archive.append(redact(text).encode())
    return cause


def as_object(value: object) -> Record:
    """An object that may be given as JSON text."""
    try:
        return as_dict(storable(orjson.loads(value)) if isinstance(value, str) else value)
    except (orjson.JSONDecodeError, RecursionError):
        return {}


def storable(value: Any, depth: int = 0) -> Any:
    """Decoded JSON without NUL or lone surrogates, which databases and encoders refuse."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if depth > _MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {storable(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    return value

"""Events that any agent sends as JSON, with a role and a few optional fields."""

import json
from typing import Any

import orjson

from sessions_app.common.repository import relative_path
from sessions_app.transcripts.decoding import storable
from sessions_app.transcripts.event_keys import event_key
from sessions_app.transcripts.events import FILE_TOOLS, Author, Event, Kind, Outcome
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.parsed import MAX_TEXT, Result, shorten, shorten_input
from sessions_app.transcripts.redaction import redact_value
from sessions_app.transcripts.timestamps import redate

ROLES = {
    "user": (Kind.PROMPT, Author.PERSON),
    "assistant": (Kind.REPLY, Author.AGENT),
    "tool": (Kind.TOOL, Author.AGENT),
    "system": (Kind.NOTICE, Author.MACHINE),
}


def read_events(given: dict[str, Any]) -> tuple[list[Event], list[bytes]]:
    """The events of a session in the JSON route's shape, redacted, and the line to archive for each."""
    records = [redact_value(_with_decoded_input(dict(event))) for event in given["events"]]
    lines = [json.dumps(record, default=str, sort_keys=True).encode() for record in records]
    events = [_event(record, line, given) for record, line in zip(records, lines, strict=True)]
    redate(events, given["started_at"])
    return events, lines


def _with_decoded_input(record: dict[str, Any]) -> dict[str, Any]:
    """`tool_input_json` may be an object or its text."""
    value = record["tool_input_json"]
    try:
        value = storable(orjson.loads(value if isinstance(value, str) else json.dumps(value)))
    except (orjson.JSONDecodeError, RecursionError):
        value = str(value)
    return record | {"tool_input_json": value if isinstance(value, dict) else {"input": value} if value else {}}


def _event(record: dict[str, Any], line: bytes, given: dict[str, Any]) -> Event:
    key = event_key(given["provider"], given["id"], line)
    kind, author = ROLES["tool" if record["tool_name"] else record["role"]]
    event = Event(kind, author, record["timestamp"], f"{key % 2**64:016x}", branch=given["git_branch"] or "", key=key)
    event.text = shorten(strip_noise(record["content_text"] or ""), MAX_TEXT)
    event.message_id = event.uuid
    if kind == Kind.TOOL:
        event.tool_name, event.tool_input = record["tool_name"] or "", shorten_input(record["tool_input_json"])
        outcome = Outcome(record.get("tool_outcome", Outcome.OK))
        Result(strip_noise(record["tool_output_text"] or ""), outcome, {}).apply(event)
        if event.tool_name in FILE_TOOLS:
            event.path = relative_path(event.subject, given["cwd"] or "")
    return event

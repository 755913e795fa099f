"""Events that any agent sends as JSON, with a role and a few optional fields."""

import json
from typing import Any

import orjson

from sessions_app.common.repository import relative_path
from sessions_app.transcripts.decoding import storable
from sessions_app.transcripts.events import FILE_TOOLS, Author, Event, Kind, Outcome, event_key, key_as_uuid
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.parsed import MAX_TEXT, Result, shorten, shorten_input
from sessions_app.transcripts.redaction import redact_value
from sessions_app.transcripts.timestamps import correct_timestamps

ROLES = {
    "user": (Kind.PROMPT, Author.PERSON),
    "assistant": (Kind.REPLY, Author.AGENT),
    "tool": (Kind.TOOL, Author.AGENT),
    "system": (Kind.NOTICE, Author.MACHINE),
}


def read_events(session: dict[str, Any]) -> tuple[list[Event], list[bytes]]:
    """Return the redacted events of a session that was sent as JSON, and the line to archive for each."""
    records = [redact_value(_with_decoded_input(dict(event))) for event in session["events"]]
    lines = [json.dumps(record, default=str, sort_keys=True).encode() for record in records]
    events = [_event(record, line, session) for record, line in zip(records, lines, strict=True)]
    correct_timestamps(events, session["started_at"])
    return events, lines


def _with_decoded_input(record: dict[str, Any]) -> dict[str, Any]:
    """Return `record` with an object as its `tool_input_json`, which may be sent as any value or as JSON text."""
    value = record["tool_input_json"]
    try:
        value = storable(orjson.loads(value if isinstance(value, str) else json.dumps(value)))
    except (orjson.JSONDecodeError, RecursionError):
        value = str(value)
    if not isinstance(value, dict):
        value = {"input": value} if value else {}
    return record | {"tool_input_json": value}


def _event(record: dict[str, Any], line: bytes, session: dict[str, Any]) -> Event:
    key = event_key(session["provider"], session["id"], line)
    kind, author = ROLES["tool" if record["tool_name"] else record["role"]]
    event = Event(kind, author, record["timestamp"], key_as_uuid(key), branch=session["git_branch"] or "", key=key)
    event.text = shorten(strip_noise(record["content_text"] or ""), MAX_TEXT)
    event.message_id = event.uuid
    if kind == Kind.TOOL:
        event.tool_name = record["tool_name"] or ""
        event.tool_input = shorten_input(record["tool_input_json"])
        outcome = Outcome(record.get("tool_outcome", Outcome.OK))
        Result(strip_noise(record["tool_output_text"] or ""), outcome, {}).apply(event)
        if event.tool_name in FILE_TOOLS:
            event.path = relative_path(event.subject, session["cwd"] or "")
    return event

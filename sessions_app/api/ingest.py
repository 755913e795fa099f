"""`POST ingest`: raw transcript lines from a shipper, or another agent's events as JSON."""

import json
from typing import Any

import orjson
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.decorators import api_view, parser_classes, permission_classes
from rest_framework.exceptions import ParseError, Throttled
from rest_framework.request import Request
from rest_framework.response import Response

from sessions_app import ingest, rate_limit
from sessions_app.api.auth import MayIngest, user_of
from sessions_app.api.bodies import JSONParser, LinesParser
from sessions_app.api.shapes import PlaceShape, Shape, optional_text, route
from sessions_app.client.pieces import Piece, describe_lines
from sessions_app.client.repository import normalise_remote, relative_path
from sessions_app.models import Device, User
from sessions_app.projects import Place
from sessions_app.transcripts import parser
from sessions_app.transcripts.events import FILE_TOOLS, Author, Event, Kind, Outcome
from sessions_app.transcripts.identity import event_key
from sessions_app.transcripts.lines import storable
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.redaction import redact_value

SESSION_ID = r"^[A-Za-z0-9_.:@-]{1,200}$"
ROLES = {
    "user": (Kind.PROMPT, Author.PERSON),
    "assistant": (Kind.REPLY, Author.AGENT),
    "tool": (Kind.TOOL, Author.AGENT),
    "system": (Kind.NOTICE, Author.MACHINE),
}


def position(most: int = 2**62, **options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=most, **options)


def free_text(**options: Any) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, allow_null=True, trim_whitespace=False, **options)


class Upload(PlaceShape):
    """Describes raw lines. With none of it, they are taken as a whole file."""

    session = serializers.RegexField(SESSION_ID, required=False)
    source = optional_text()  # type: ignore[assignment]
    offset = position(default=0)
    fingerprint = position(2**32 - 1, default=0, help_text="The CRC-32 of the file's bytes before `offset`.")
    restart = serializers.BooleanField(default=False, help_text="The file was rewritten, and this is its start.")
    skip_to = position(required=False, help_text="With no body: the end of an oversized line to pass over.")
    skip_fingerprint = position(2**32 - 1, default=0)


class OtherEvent(Shape):
    role = serializers.ChoiceField(list(ROLES))
    timestamp = serializers.DateTimeField()
    content_text = free_text()
    tool_name = free_text(max_length=200)
    tool_input_json = serializers.JSONField(default=None, allow_null=True)
    tool_output_text = free_text()


class OtherSession(Shape):
    id = serializers.RegexField(SESSION_ID)
    provider = serializers.SlugField(max_length=50)
    started_at = serializers.DateTimeField()
    project = free_text(max_length=100)
    cwd = free_text(max_length=600)
    git_repo = free_text(max_length=600)
    git_branch = free_text(max_length=200)
    events = OtherEvent(many=True)


class Skipped(Shape):
    line = serializers.IntegerField()
    cause = serializers.CharField()


class Receipt(Shape):
    session_id = serializers.CharField()
    session_created = serializers.BooleanField()
    events_inserted = serializers.IntegerField()
    events_skipped = serializers.IntegerField()
    lines_skipped = Skipped(many=True)


@route(Receipt, Upload, {"application/json": OtherSession, "application/x-ndjson": OpenApiTypes.BINARY})
@api_view(["POST"])
@permission_classes([MayIngest])
@parser_classes([JSONParser, LinesParser])
def upload(request: Request) -> Response:
    """Store part of a session. 409 gives the `offset` and `fingerprint` to continue from; 410 means stop sending."""
    device = request.auth if isinstance(request.auth, Device) else None
    if device and (wait := rate_limit.seconds_to_wait(device)):
        raise Throttled(wait)
    try:
        if request.content_type.startswith(LinesParser.media_type):
            body: object = request.data
            receipt = _store_lines(user_of(request), request.query_params, body if isinstance(body, bytes) else b"")
        else:
            receipt = _store_events(user_of(request), OtherSession.checked(request.data))
    except ingest.CursorMismatch as error:
        return Response({"detail": str(error), "offset": error.offset, "fingerprint": error.fingerprint}, 409)
    except ingest.Unwanted as error:
        return Response({"detail": str(error)}, 410)
    if device:
        rate_limit.charge(device, receipt.events_inserted + receipt.events_skipped)
    skipped = [{"line": line, "cause": cause} for line, cause in receipt.lines_skipped]
    return Response(vars(receipt) | {"lines_skipped": skipped})


def _store_lines(owner: User, query: Any, data: bytes) -> ingest.Receipt:
    given = Upload.checked(query)
    if "session" not in given:
        if not (about := describe_lines(data.splitlines(keepends=True))) or not about["session"]:
            raise ParseError("No line has a sessionId, and the `session` parameter is missing.")
        given |= {"session": about["session"], "cwd": given["cwd"] or about["cwd"]}
    skip = (given["skip_to"], given["skip_fingerprint"]) if "skip_to" in given else None
    if skip and (data or skip[0] <= given["offset"]):
        raise ParseError("skip_to must lie past offset, and takes no body.")
    origin = ingest.Origin(owner, given["session"], Upload.place(given))
    source = ingest.find_source(origin, given["source"] or "upload.jsonl")
    piece = Piece(given["offset"], given["fingerprint"], data, skip)
    return ingest.ingest_piece(origin, source, piece, given["restart"] or "offset" not in query)


def _store_events(owner: User, given: dict[str, Any]) -> ingest.Receipt:
    cwd, repository = given["cwd"] or "", given["git_repo"] or ""
    remote = normalise_remote(repository)
    place = Place(cwd, cwd, cwd, remote, name=given["project"] or ("" if remote or cwd else repository[-100:]))
    records = [redact_value(_with_decoded_input(dict(event))) for event in given["events"]]
    lines = [json.dumps(record, default=str, sort_keys=True).encode() for record in records]
    events = [_event(record, line, given) for record, line in zip(records, lines, strict=True)]
    origin = ingest.Origin(owner, given["id"], place, given["provider"])
    return ingest.ingest_events(origin, given["started_at"], events, lines)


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
    event.text = parser.shorten(strip_noise(record["content_text"] or ""), parser.MAX_TEXT)
    event.message_id = event.uuid
    if kind == Kind.TOOL:
        event.tool_name, event.tool_input = record["tool_name"] or "", parser.shorten_input(record["tool_input_json"])
        parser.Result(strip_noise(record["tool_output_text"] or ""), Outcome.OK, {}).apply(event)
        if event.tool_name in FILE_TOOLS:
            event.path = relative_path(event.subject, given["cwd"] or "")
    return event

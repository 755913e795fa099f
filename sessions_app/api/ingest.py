"""`POST ingest`: transcript lines from a shipper, or another agent's events as JSON."""

from contextlib import suppress
from io import BytesIO
from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.decorators import api_view, parser_classes, permission_classes
from rest_framework.exceptions import ParseError, Throttled
from rest_framework.request import Request
from rest_framework.response import Response

from sessions_app.accounts import rate_limit
from sessions_app.api.auth import MayIngest, user_of
from sessions_app.api.bodies import JSONParser, LinesParser
from sessions_app.api.serializers import PlaceSerializer, Serializer, optional_text, route
from sessions_app.common import transcript_files
from sessions_app.common.agents import CLAUDE_CODE, PROVIDERS
from sessions_app.common.pieces import MAX_LINES, Piece
from sessions_app.common.remotes import normalise_remote
from sessions_app.ingest import uploads
from sessions_app.models import Device, User
from sessions_app.projects.finding import Place
from sessions_app.transcripts.events import Outcome
from sessions_app.transcripts.readers.generic import ROLES, read_events

SESSION_ID = r"^[A-Za-z0-9_.:@-]{1,200}$"  # run-17
MAX_CRC = 2**32 - 1


def whole_number(maximum: int = 2**62, **options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=maximum, **options)


def free_text(**options: Any) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, allow_null=True, trim_whitespace=False, **options)


class LinesQuery(PlaceSerializer):
    """Says which piece of which transcript the body's lines are. With no parameters, they are a whole file."""

    session = serializers.RegexField(SESSION_ID, required=False)
    provider = serializers.ChoiceField(
        PROVIDERS,
        required=False,
        help_text="The agent that wrote the lines. Default: `claude`, or with no `session`, detected.",
    )
    source = optional_text()  # type: ignore[assignment]
    offset = whole_number(default=0)
    fingerprint = whole_number(MAX_CRC, default=0, help_text="The CRC-32 of the file's bytes before `offset`.")
    restart = serializers.BooleanField(
        default=False, help_text="The file was rewritten, and the body is its new start."
    )
    end = whole_number(required=False, help_text="If the lines were redacted: the offset in the file after them.")
    end_fingerprint = whole_number(MAX_CRC, default=0, help_text="The CRC-32 of the file's bytes before `end`.")
    skip_to = whole_number(required=False, help_text="With no body: the end of an oversized line to pass over.")
    skip_fingerprint = whole_number(MAX_CRC, default=0)


class GenericEvent(Serializer):
    role = serializers.ChoiceField(list(ROLES))
    timestamp = serializers.DateTimeField()
    content_text = free_text()
    tool_name = free_text(max_length=200)
    tool_input_json = serializers.JSONField(default=None, allow_null=True)
    tool_output_text = free_text()
    tool_outcome = serializers.ChoiceField([one.value for one in Outcome if one], required=False)


class GenericSession(Serializer):
    id = serializers.RegexField(SESSION_ID)
    provider = serializers.SlugField(max_length=50)
    started_at = serializers.DateTimeField()
    project = free_text(max_length=100)
    cwd = free_text(max_length=600)
    git_repo = free_text(max_length=600)
    git_branch = free_text(max_length=200)
    events = GenericEvent(many=True, max_length=MAX_LINES)  # type: ignore[call-arg]


class SkippedLineRow(Serializer):
    line = serializers.IntegerField()
    cause = serializers.CharField()


class UploadAnswer(Serializer):
    session_id = serializers.CharField()
    session_created = serializers.BooleanField()
    events_inserted = serializers.IntegerField()
    events_skipped = serializers.IntegerField()
    lines_skipped = SkippedLineRow(many=True)


@route(UploadAnswer, LinesQuery, {"application/json": GenericSession, "application/x-ndjson": OpenApiTypes.BINARY})
@api_view(["POST"])
@permission_classes([MayIngest])
@parser_classes([JSONParser, LinesParser])
def upload(request: Request) -> Response:
    """Stores part of a session. 409 gives the `offset` and `fingerprint` to continue from; 410 means stop sending."""
    device = request.auth if isinstance(request.auth, Device) else None
    if device and (wait := rate_limit.seconds_to_wait(device)):
        raise Throttled(wait)
    try:
        if request.content_type.startswith(LinesParser.media_type):
            body: object = request.data
            result = _store_lines(user_of(request), request.query_params, body if isinstance(body, bytes) else b"")
        else:
            result = _store_events(user_of(request), GenericSession.checked(request.data))
    except uploads.CursorMismatch as error:
        return Response({"detail": str(error), "offset": error.offset, "fingerprint": error.fingerprint}, 409)
    except uploads.Unwanted as error:
        return Response({"detail": str(error)}, 410)
    if device:
        rate_limit.charge(device, result.events_inserted + result.events_skipped)
    skipped = [{"line": line, "cause": cause} for line, cause in result.lines_skipped]
    return Response(vars(result) | {"lines_skipped": skipped})


def _store_lines(owner: User, query: Any, data: bytes) -> uploads.UploadResult:
    given = LinesQuery.checked(query)
    if "session" not in given:
        given |= {name: value for name, value in _parameters_from_lines(data).items() if not given.get(name)}
    skip = (given["skip_to"], given["skip_fingerprint"]) if "skip_to" in given else None
    if skip and (data or skip[0] <= given["offset"]):
        raise ParseError("skip_to must lie past offset, and takes no body.")
    origin = uploads.Origin(owner, given["session"], Place.of(given), given.get("provider", CLAUDE_CODE))
    source = uploads.find_source(origin, given["source"] or "upload.jsonl")
    piece = Piece(given["offset"], given["fingerprint"], data, skip)
    if "end" in given:
        if given["end"] <= given["offset"]:
            raise ParseError("end must lie past offset.")
        piece.end, piece.end_fingerprint = given["end"], given["end_fingerprint"]
    starts_file_again = given["restart"] or "offset" not in query
    return uploads.ingest_piece(origin, source, piece, starts_file_again)


def _parameters_from_lines(data: bytes) -> transcript_files.TranscriptDescription:
    """Returns the session, its agent and its folder, as the transcript's own lines give them."""
    with suppress(transcript_files.NotATranscript):
        if (about := transcript_files.describe_stream(BytesIO(data))) and about["session"]:
            return about
    raise ParseError("No line has a sessionId, and the `session` parameter is missing.")


def _store_events(owner: User, given: dict[str, Any]) -> uploads.UploadResult:
    cwd = given["cwd"] or ""
    repository = given["git_repo"] or ""
    remote = normalise_remote(repository)
    name = given["project"] or ""
    if not (name or remote or cwd):  # only `git_repo` is given, and it is a name, not an address
        name = repository[-100:]
    place = Place(cwd=cwd, root=cwd, main=cwd, remote=remote, name=name)
    events, lines = read_events(given)
    origin = uploads.Origin(owner, given["id"], place, given["provider"])
    return uploads.ingest_events(origin, given["started_at"], events, lines)

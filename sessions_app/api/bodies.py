"""Reading request bodies, gzipped or not, within size limits."""

import json
import re
import zlib
from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import APIException, ParseError, UnsupportedMediaType
from rest_framework.parsers import BaseParser

from sessions_app.common.pieces import MAX_LINES
from sessions_app.transcripts.decoding import storable

MAX_SENT = 20 << 20
MAX_UNPACKED = 32 << 20
MAX_OBJECTS = 500_000  # JSON objects and arrays: `{}` takes 30 times its size in memory

_STRING = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?')  # "a {b}"


class TooLarge(APIException):
    status_code = 413


def read_body(stream: IO[bytes], context: Mapping[str, Any] | None) -> bytes:
    headers = context["request"].headers if context else {}
    if int(headers.get("Content-Length") or 0) > MAX_SENT:
        raise TooLarge(f"The body is over the limit of {MAX_SENT >> 20} MiB.")
    data, encoding = stream.read(MAX_SENT), headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("gzip", "identity"):
        raise UnsupportedMediaType(encoding, f"Content-Encoding must be gzip or absent, not {encoding!r}.")
    data = _gunzip(data) if encoding == "gzip" else data
    if _openings(data) > MAX_OBJECTS and _openings(_STRING.sub(b"", data)) > MAX_OBJECTS:
        raise TooLarge(f"The body is over the limit of {MAX_OBJECTS:,} JSON objects and arrays. Send it in parts.")
    return data


def _openings(data: bytes) -> int:
    return data.count(b"{") + data.count(b"[")


def _gunzip(data: bytes) -> bytes:
    unpacked = bytearray()
    for _ in range(100):  # a gzip stream may have several members
        member = zlib.decompressobj(wbits=31)
        try:
            unpacked += member.decompress(data, MAX_UNPACKED + 1 - len(unpacked))
        except zlib.error as error:
            raise ParseError(f"The body is not valid gzip: {error}") from None
        if len(unpacked) > MAX_UNPACKED:
            raise TooLarge(f"The body is over the limit of {MAX_UNPACKED >> 20} MiB once decompressed.")
        if not member.eof:
            raise ParseError("The gzipped body is cut short.")
        if not (data := member.unused_data):
            return bytes(unpacked)
    raise ParseError("The gzipped body has over 100 members.")


class JSONParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            return storable(json.loads(read_body(stream, parser_context), parse_constant=lambda _: None))
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON: {error}") from None
        except RecursionError:
            raise ParseError("The body is nested too deeply.") from None


class LinesParser(BaseParser):
    media_type = "application/x-ndjson"

    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        data = read_body(stream, parser_context)
        if data.count(b"\n") > MAX_LINES:
            raise TooLarge(f"The body is over the limit of {MAX_LINES:,} lines. Send it in parts.")
        return data

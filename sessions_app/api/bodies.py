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
MAX_GZIP_MEMBERS = 100

_JSON_STRING = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?')  # "a {b}"


class TooLarge(APIException):
    status_code = 413


def read_body(stream: IO[bytes], context: Mapping[str, Any] | None) -> bytes:
    """Returns the decompressed body, or raises an error that names the limit that it is over."""
    headers = context["request"].headers if context else {}
    if int(headers.get("Content-Length") or 0) > MAX_SENT:
        raise TooLarge(f"The body is over the limit of {MAX_SENT >> 20} MiB.")
    data = stream.read(MAX_SENT)
    encoding = headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("gzip", "identity"):
        raise UnsupportedMediaType(encoding, f"Content-Encoding must be gzip or absent, not {encoding!r}.")
    if encoding == "gzip":
        data = _gunzip(data)
    # Brackets inside strings open nothing. Taking the strings out is slow, so it is done only if it could matter.
    if _count_brackets(data) > MAX_OBJECTS and _count_brackets(_JSON_STRING.sub(b"", data)) > MAX_OBJECTS:
        raise TooLarge(f"The body is over the limit of {MAX_OBJECTS:,} JSON objects and arrays. Send it in parts.")
    return data


def _count_brackets(data: bytes) -> int:
    return data.count(b"{") + data.count(b"[")


def _gunzip(data: bytes) -> bytes:
    """Returns `data` decompressed. Unlike `gzip.decompress`, it stops as soon as the result is over the limit."""
    unpacked = bytearray()
    for _ in range(MAX_GZIP_MEMBERS):
        member = zlib.decompressobj(wbits=31)
        try:
            unpacked += member.decompress(data, MAX_UNPACKED + 1 - len(unpacked))
        except zlib.error as error:
            raise ParseError(f"The body is not valid gzip: {error}") from None
        if len(unpacked) > MAX_UNPACKED:
            raise TooLarge(f"The body is over the limit of {MAX_UNPACKED >> 20} MiB once decompressed.")
        if not member.eof:
            raise ParseError("The gzipped body is cut short.")
        data = member.unused_data
        if not data:
            return bytes(unpacked)
    raise ParseError(f"The gzipped body has over {MAX_GZIP_MEMBERS} members.")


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

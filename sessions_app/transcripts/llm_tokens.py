"""Counting and cutting text in tokens. Until tiktoken's tables are on disk, an estimate that errs high stands in."""

import hashlib
import os
import re
import threading
import urllib.request
from pathlib import Path
from typing import Literal

import tiktoken

Encoding = Literal["o200k_base", "cl100k_base"]
CHAT: Encoding = "o200k_base"
EMBEDDING: Encoding = "cl100k_base"
CUT = " … "

_URL = "https://openaipublic.blob.core.windows.net/encodings/{}.tiktoken"
_SHA256: dict[Encoding, str] = {
    CHAT: "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    EMBEDDING: "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
}
_SLICE = 20_000  # tiktoken panics on very long runs of one character
_MAX_TOKEN_LENGTH = 40  # characters; only so much text is encoded for each token that is wanted
# The estimate's tokens: "HTTP server 8080" has HT, TP, " serv", er, " ", 80 and 80.
_ESTIMATED = re.compile(r"[A-Z]{1,2}(?![a-z])| ?[A-Z]?[a-z]{1,4}|\d{1,2}| {1,4}|[\s\S]")
_loaded: dict[Encoding, tiktoken.Encoding] = {}
_loading = threading.Lock()


def count(text: str, encoding: Encoding) -> int:
    table = _table(encoding)
    return len(_encode(text, table) if table else _estimate(text))


def head(text: str, limit: int, encoding: Encoding) -> str:
    """Return the start of `text`, in at most `limit` tokens."""
    return _part(text[: limit * _MAX_TOKEN_LENGTH], slice(limit), encoding) if limit > 0 else ""


def tail(text: str, limit: int, encoding: Encoding) -> str:
    """Return the end of `text`, in at most `limit` tokens."""
    return _part(text[-limit * _MAX_TOKEN_LENGTH :], slice(-limit, None), encoding) if limit > 0 else ""


def head_and_tail(text: str, limit: int, encoding: Encoding) -> str:
    """Return the start and the end of `text` around `CUT`, in at most `limit` tokens."""
    start = head(text, limit, encoding)
    if start == text:
        return text
    for room in range(limit - count(CUT, encoding), 1, -1):
        cut = head(text, room - room // 2, encoding).rstrip() + CUT + tail(text, room // 2, encoding).lstrip()
        if count(cut, encoding) <= limit:
            return cut
    return start


def has_table(encoding: Encoding) -> bool:
    """Return whether a table is on disk and whole. tiktoken would download any other, with no timeout."""
    file = _table_file(encoding)
    return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == _SHA256[encoding]


def fetch_tables() -> None:
    for encoding in _SHA256:
        if not has_table(encoding):
            file = _table_file(encoding)
            file.parent.mkdir(parents=True, exist_ok=True)
            with urllib.request.urlopen(_URL.format(encoding), timeout=30) as response:
                file.write_bytes(response.read())


def _table_file(encoding: Encoding) -> Path:
    """Return where tiktoken caches a table."""
    name = hashlib.sha1(_URL.format(encoding).encode(), usedforsecurity=False).hexdigest()
    return Path(os.environ.get("TIKTOKEN_CACHE_DIR") or os.devnull) / name


def _table(encoding: Encoding) -> tiktoken.Encoding | None:
    with _loading:
        if encoding not in _loaded and has_table(encoding):
            _loaded[encoding] = tiktoken.get_encoding(encoding)
    return _loaded.get(encoding)


def _part(text: str, wanted: slice, encoding: Encoding) -> str:
    """Return the text of some of the tokens of `text`. A character that the cut would split is left out."""
    if table := _table(encoding):
        return table.decode(_encode(text, table)[wanted], errors="ignore")
    return b"".join(_estimate(text)[wanted]).decode(errors="ignore")


def _encode(text: str, table: tiktoken.Encoding) -> list[int]:
    encoded = []
    for start in range(0, len(text), _SLICE):
        encoded += table.encode_ordinary(text[start : start + _SLICE])
    return encoded


def _estimate(text: str) -> list[bytes]:
    """Return made-up tokens for `text`. Each byte of a character outside ASCII counts as one."""
    estimated = []
    for piece in _ESTIMATED.findall(text):
        data = piece.encode(errors="replace")
        estimated += [data] if piece.isascii() else [bytes([byte]) for byte in data]
    return estimated

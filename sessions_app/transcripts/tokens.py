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
_ESTIMATED = re.compile(r"[A-Z]{1,2}(?![a-z])| ?[A-Z]?[a-z]{1,4}|\d{1,2}| {1,4}|[\s\S]")
_loaded: dict[Encoding, tiktoken.Encoding] = {}
_loading = threading.Lock()


def count(text: str, encoding: Encoding) -> int:
    if (table := _loaded.get(encoding)) and len(text) <= _SLICE:  # a briefing counts every line
        return len(table.encode_ordinary(text))
    return len(_pieces(text, encoding))


def head(text: str, limit: int, encoding: Encoding) -> str:
    """The start of `text`, in at most `limit` tokens."""
    start = text[: max(limit, 0) * 40]
    if (table := _loaded.get(encoding)) and len(start) <= _SLICE:  # spares decoding each token by itself
        return table.decode(table.encode_ordinary(start)[:limit], errors="ignore")
    pieces = _pieces(start, encoding)
    return b"".join(pieces[:limit]).decode(errors="ignore")


def tail(text: str, limit: int, encoding: Encoding) -> str:
    """The end of `text`, in at most `limit` tokens."""
    return b"".join(_pieces(text[-limit * 40 :], encoding)[-limit:]).decode(errors="ignore") if limit > 0 else ""


def head_and_tail(text: str, limit: int, encoding: Encoding) -> str:
    """The start and end of `text` around a mark, in at most `limit` tokens."""
    if (start := head(text, limit, encoding)) == text:
        return text
    for room in range(limit - count(CUT, encoding), 1, -1):
        cut = head(text, room - room // 2, encoding).rstrip() + CUT + tail(text, room // 2, encoding).lstrip()
        if count(cut, encoding) <= limit:
            return cut
    return start


def has_table(encoding: Encoding) -> bool:
    """tiktoken downloads a missing or damaged table with no timeout, so it is only asked for a sound one."""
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
    name = hashlib.sha1(_URL.format(encoding).encode(), usedforsecurity=False).hexdigest()
    return Path(os.environ.get("TIKTOKEN_CACHE_DIR") or os.devnull) / name


def _pieces(text: str, encoding: Encoding) -> list[bytes]:
    with _loading:
        if encoding not in _loaded and has_table(encoding):
            _loaded[encoding] = tiktoken.get_encoding(encoding)
            vars(_loaded[encoding]).pop("_mergeable_ranks", None)  # a 25 MB copy, kept only for pickling
    if not (table := _loaded.get(encoding)):
        return [part for piece in _ESTIMATED.findall(text) for part in _estimated_parts(piece)]
    slices = (text[start : start + _SLICE] for start in range(0, len(text), _SLICE))
    return [piece for part in slices for piece in table.decode_tokens_bytes(table.encode_ordinary(part))]


def _estimated_parts(piece: str) -> list[bytes]:
    data = piece.encode(errors="replace")
    return [data] if piece.isascii() else [bytes([byte]) for byte in data]

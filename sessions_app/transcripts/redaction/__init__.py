"""Removing secrets before anything is stored.

A finder locates a value by its syntax, and `secrecy.py` then says whether it is a secret. Finders run on decoded
strings, because JSON's escapes hide secrets from them. Decoding and walking every record is slow, so one pass over
the raw bytes first picks the few lines that could hold one.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from sessions_app.transcripts.redaction import assignments, coloured_text, logins, private_keys, vendors
from sessions_app.transcripts.redaction.names import expected_of
from sessions_app.transcripts.redaction.patterns import MARK, LinearPattern, Span
from sessions_app.transcripts.redaction.secrecy import is_secret

__all__ = ["MARK", "VERSION", "map_strings", "redact", "redact_value", "secrets_in", "suspect_spans"]

VERSION = 2  # raising it has what is already stored redacted again: see learning/upkeep/cleaning.py

_SHORTEST_SECRET = 6
_SHORTEST_SECRET_KEY = 20  # an object's key has no name, so only a vendor's long shape can give it away
_FINDERS = [(LinearPattern(module.HINT), module.find) for module in (vendors, private_keys, logins)]
# An escape that JSON does not need, such as \/ or \u0041, could hide any hint. Go's, of & < and >, hide none.
_NEEDLESS_ESCAPE = r"[^\\]\\(?:/|u00(?i:2[0-57-9a-f]|3[0-9abdf]|[4-7]))"
_ANY_HINT = LinearPattern(
    "|".join([vendors.HINT, private_keys.HINT, logins.HINT, assignments.HINT, coloured_text.HINT, _NEEDLESS_ESCAPE])
)


def suspect_spans(data: bytes) -> list[int]:
    """Return an offset in each line of `data` that may hold a secret."""
    offsets = []
    position = 0
    while end := _ANY_HINT.first_end(data, position):
        offsets.append(end - 1)
        position = data.find(b"\n", end - 1) + 1 or len(data)
    return offsets


def redact(text: str) -> str:
    """Return `text` with each secret replaced by MARK."""
    data = text.encode(errors="replace")
    kept = []
    position = 0
    for start, end in _secret_spans(data):
        if start >= position:
            kept += [data[position:start], MARK.encode()]
        position = max(position, end)
    return (b"".join(kept) + data[position:]).decode(errors="replace") if kept else text


def redact_value(value: Any, name: str = "") -> Any:
    """Return decoded JSON with every string redacted, keys too. `name` is the field that holds `value`."""
    redact_once = cache(redact)  # a record holds a tool's output twice
    return map_strings(value, lambda text, field: MARK if _is_secret_field(text, field) else redact_once(text), name)


def secrets_in(text: str, name: str = "") -> list[str]:
    """Return what redaction would remove from `text`, which is held by the field `name`."""
    if _is_secret_field(text, name):
        return [text]
    data = text.encode(errors="replace")
    return [data[start:end].decode(errors="replace") for start, end in _secret_spans(data)]


def map_strings(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """Return decoded JSON with `change(string, its field's name)` for each string that is long enough for a secret."""
    if isinstance(value, str):
        return change(value, name) if len(value) >= _SHORTEST_SECRET else value
    if isinstance(value, dict):
        label = value.get("name") or value.get("Name") or value.get("key")  # {"name": "API_KEY", "value": …}
        names: dict[str, str] = {"value": label, "Value": label} if isinstance(label, str) else {}
        return {
            change(key, "") if len(key) >= _SHORTEST_SECRET_KEY else key: map_strings(
                item, change, names.get(key) or key
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [map_strings(item, change, name) for item in value]
    return value


def _is_secret_field(text: str, name: str) -> bool:
    expected = expected_of(name)
    return expected is not None and is_secret(text.encode(errors="replace"), expected, literal=True)


def _secret_spans(data: bytes) -> list[Span]:
    """Return the spans of the secrets in `data`, in order. They may overlap."""
    return sorted(coloured_text.find_through_colours(data, _find)) if _ANY_HINT.first_end(data) else []


def _find(data: bytes) -> Iterator[Span]:
    yield from assignments.find(data)
    for hint, find in _FINDERS:
        if hint.first_end(data):
            yield from find(data)

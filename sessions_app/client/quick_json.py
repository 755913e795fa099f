"""JSON by the standard library's own C code, without importing `json`, which would double a hook's time.

That code is private, and may differ in a later Python. Whenever it fails, `json` gives the answer or the error.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Settings:
    strict, object_hook, object_pairs_hook, array_hook = False, None, None, None
    parse_float, parse_int, parse_constant = float, int, float


def loads(data: str | bytes) -> Any:
    """As `json.loads` with `strict=False`."""
    try:
        from _json import make_scanner

        text = (data if isinstance(data, str) else data.decode()).strip()
        value, end = make_scanner(_Settings)(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:
        pass
    import json

    return json.loads(data, strict=False)


def dumps(value: object) -> str:
    """As `json.dumps`."""
    try:
        from _json import encode_basestring_ascii, make_encoder

        encode = make_encoder({}, None, encode_basestring_ascii, None, ": ", ", ", False, False, True)  # type: ignore[arg-type]
        return "".join(encode(value, 0))
    except Exception:
        import json

        return json.dumps(value)

"""Removing secrets before anything is stored.

Patterns run on decoded strings, because JSON's escapes hide secrets from them. Decoding and walking
every record is slow, so one pass over the raw bytes first picks the few lines that could hold one.
"""

import math
import re
from collections import Counter
from typing import Any

import re2

MARK = "[REDACTED]"

# Credentials known by their shape. These hold no character that JSON escapes.
_TOKENS = "|".join(
    [
        r"gh[pousr]_[A-Za-z0-9]{30,}",
        r"github_pat_\w{40,}",
        r"gl(?:pat|dt|rt|ptt)-[\w.-]{20,}",
        r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}",
        r"sk-[A-Za-z0-9]{32,}",
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
        r"whsec_[A-Za-z0-9+/=]{24,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",
        r"AIza[\w-]{35}",
        r"ya29\.[\w.-]{30,}",
        r"GOCSPX-[\w-]{20,}",
        r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{12,}",
        r"hooks\.slack\.com/(?:services|workflows)/[\w/]{20,}",
        r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{20,}",
        r"(?:npm|hf|gsk|r8|lin_api|ntn|sbp|shpat|shpss|dop_v1|doo_v1|glsa|sntrys|sntryu)_[A-Za-z0-9]{30,}",
        r"(?:xai|pplx)-[A-Za-z0-9]{40,}",
        r"pypi-AgE[\w-]{40,}",
        r"dckr_pat_[\w-]{20,}",
        r"tskey-[a-z]+-[\w-]{20,}",
        r"hv[sb]\.[\w-]{24,}",
        r"SG\.[\w-]{16,}\.[\w-]{16,}",
        r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
        r"\d{8,10}:AA[\w-]{33}",
        r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
        r"zdt_[\w-]{30,}",
    ]
)
_NAME = (
    r"(?i:(?:secret|token|passw(?:or)?d|passphrase|[_.]pass|[_.]pwd|credentials?|_auth"
    r"|(?:api|access|account|private|secret|signing|encryption|master|license)[_-]?key)(?:[_-]?(?:base|value|id))?)"
)
_VALUE = r"""[^\s"'`\\,;(){}<>\[\]]"""
_HEADER = r"(?i:bearer|authorization\W{1,8}(?:basic|token)) +"
_USER_FLAG = r"curl [^\n\\]*(?:-u|--user) ?"
_USERINFO = r"""://[^\s:/@"\\]*:"""

# Each has one group: the secret.
_TOKEN = re2.compile(rf"(?:\b|_|%[0-9A-F]{{2}}|\\[nrt]|\[[0-9;]*m)({_TOKENS})".encode())
_PRIVATE_KEY = re2.compile(
    rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
    rb"((?s:.*?)-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|(?:(?:\s|\\n|\d|\xe2\x86\x92)+[A-Za-z0-9+/=]{16,})+)"
)
_PASSWORDS = [
    re2.compile(rf"""{_USERINFO}([^\s/"\\]+)@""".encode()),
    re2.compile(rf"""{_USER_FLAG}["']?[^\s:"']+:([^\s"']+)""".encode()),
]
_AUTHORIZATION = re2.compile(rf"{_HEADER}([\w.~+/=-]{{12,}})".encode())
_ASSIGNED = re2.compile(
    rf"""(?:{_NAME}[\\"']* *(?::=|=>|[:=]) *[\\"']*|--(?:password|token|api-key) ["']?)({_VALUE}{{8,}})""".encode()
)
_SECRET_FIELD = re2.compile(f"{_NAME}$".encode())

# Matches wherever one of the above could, in raw JSON or in decoded text.
_SUSPECT = re2.compile(
    "|".join(
        [
            _TOKENS,
            "PRIVATE KEY[A-Z ]*-----",
            rf"""{_USERINFO}[^\s/"]+@""",
            _USER_FLAG,
            rf"{_HEADER}[\w.~+/=\\-]{{12}}",
            rf"""{_NAME}[\\"']* *(?::=|=>|[:=]) *[\\"']*(?:{_VALUE}|\\u|\\/){{8}}""",
            "--(?:password|token|api-key) ",
            r"[^\\]\\(?:u00[3-7][0-9a]|/)",
        ]
    ).encode()
)
_PLACEHOLDER = re.compile(r"[$%<{*]|\[REDACTED|(pass(word)?|secret|token|x+|\.+)$", re.I)
_CODE = re.compile(r"[&*!]?[A-Za-z_]+\d{0,3}([./:_-]+[A-Za-z_]+\d{0,3})*[.:]?$|[/~.]|https?:")
_WORDS = re.compile(r"[A-Z]?[a-z]{3,}|(?<![A-Za-z])[A-Z]{2,}(?![A-Za-z])")


def suspect_spans(data: bytes) -> list[int]:
    """Offsets in `data` near which there may be a secret."""
    return [match.end() - 1 for match in _SUSPECT.finditer(data)]


def redact(text: str) -> str:
    data = text.encode(errors="replace")
    if not _SUSPECT.search(data):
        return text
    spans = [match.span(1) for pattern in (_TOKEN, _PRIVATE_KEY) for match in pattern.finditer(data)]
    for patterns, is_secret in ((_PASSWORDS, _is_literal), ([_AUTHORIZATION, _ASSIGNED], _looks_random)):
        matches = (match for pattern in patterns for match in pattern.finditer(data))
        spans += [match.span(1) for match in matches if is_secret(match[1].decode(errors="replace"))]
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept += [data[position:start], MARK.encode()]
        position = max(position, end)
    return (b"".join(kept) + data[position:]).decode(errors="replace") if spans else text


def redact_value(value: Any, name: str = "") -> Any:
    """Redact every string in decoded JSON, keys too. `name` is the field that holds `value`."""
    if isinstance(value, str):
        if len(value) < 8:
            return value
        if name and " " not in value and _SECRET_FIELD.search(name.encode()) and _looks_random(value):
            return MARK
        return redact(value)
    if isinstance(value, dict):
        return {redact(key) if len(key) > 19 else key: redact_value(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_value(item) for item in value]
    return value


def _is_literal(value: str) -> bool:
    return not _PLACEHOLDER.match(value) or (value[0] in "$%*" and _mixed(value[1:]) and "_" not in value)


def _mixed(value: str) -> bool:
    return value != value.lower() and value != value.upper()


def _looks_random(value: str) -> bool:
    """Tells `password=Xk29fjq7Lp` from `password=settings.password`."""
    if not _is_literal(value) or value.isdigit():
        return False
    if _CODE.match(value):
        letters = re.sub(r"[\W_]", "", value)
        in_words = sum(map(len, _WORDS.findall(value))) / max(1, len(letters))
        if in_words >= 0.75 or value.isupper() or value.islower():
            return False
    entropy = -sum(n / len(value) * math.log2(n / len(value)) for n in Counter(value).values())
    return entropy >= 2.5

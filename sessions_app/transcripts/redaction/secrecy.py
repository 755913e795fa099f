"""Whether a value that stands where a secret could is one, or is code, a placeholder or a word."""

from enum import Enum, auto

from sessions_app.transcripts.redaction.patterns import MARK, lazy_pattern
from sessions_app.transcripts.redaction.randomness import randomness

MAX_JUDGED = 80  # bytes of a value; the rest tells nothing more


class Expected(Enum):
    """What a value's name or place says that it is."""

    PASSWORD = auto()  # may be short, and chosen by a person
    SECRET = auto()  # a token, an API key
    KEY = auto()  # STRIPE_KEY, but a dictionary has keys too
    BARE_KEY = auto()  # just `key`, which is as often a hash or an id


# The least length, and the least bits of randomness, of a secret of each kind.
_MINIMUMS = {Expected.PASSWORD: (6, 4), Expected.SECRET: (8, 6), Expected.KEY: (16, 10), Expected.BARE_KEY: (20, 25)}
_BEYOND_DOUBT = 25  # bits, at which a value is random even if by chance it has the shape of code

# ${TOKEN}, $(cat f), $TOKEN, {{ token }}, {token}, <token>, %(token)s, %TOKEN%, sk-abc..., ****, string?
_PLACEHOLDER = lazy_pattern(
    rb"\$[{(][A-Za-z_{]{2}|\$[A-Za-z_]+\d?$|\$[A-Z_]{4}|\$[A-Z][A-Z\d_]+$|\{\{|\{[\w.]+\}|<[\w -]{3,}>"
    rb"|%\(\w+\)|^%\w+%$|%[sdv]\b|\.\.\.|\xe2\x80\xa6|\*\*\*|xxxx|XXXX|\?$"
)
# Parts of a regular expression: [a-z], \d+, (?:, [^\s], \x21-
_REGULAR_EXPRESSION = lazy_pattern(rb"a-z|A-Z|0-9|\\[dswS][+*{|\])]|\(\?[:=P]|\[\^\\|\\[xu]\w{2,4}-")
# https://example.com, /run/secrets/db, ./key.pem, ~/.ssh/id, C:\keys, certs/v2.pem
_ADDRESS = lazy_pattern(
    rb"[a-z][a-z0-9+]+://|(?:/[a-z._-]{3,}|\.\.?|~)/[\w./@-]*$|[A-Z]:\\+\w{3}|[\w./-]+\.(?:pem|json|txt|key)$"
)
# t.next(, tokens[i, Vec<u8, &self.x, a.b
_EXPRESSION = lazy_pattern(
    rb"""[&*!(\[{]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*+|[(\[<{][\w.,:+*&"'\\()\[\]<>-]*+)++$"""
)
_IDENTIFIER = lazy_pattern(rb"[A-Za-z][a-z]*\d{0,3}(?:(?:[A-Z_]|\??\.)[a-z]++\d{0,3})+$")  # oauth2Cfg, src_utf8
_EXAMPLE_WORD = lazy_pattern(
    rb"(?i)pass|pwd|secret|token|test|example|sample|dummy|fake|mock|demo|change|your|wrong|invalid|redacted"
    rb"|placeholder|default|foo|abc|12345"
)
# What people choose as a password: Summer2024!, tr0ub4dor, 48201937, correct-horse-battery-staple
_CHOSEN = lazy_pattern(rb"(?=.*[A-Za-z])(?=.*[\d!@#$%^&*+?])\S+$|\d+$|[A-Za-z]+(?:-[A-Za-z]+){2,}$")
_CHOSEN_NOT_CODE = lazy_pattern(rb"[A-Za-z]{3,}(?:\d{4,}[!@#$%*]*|\d+[!@#$%*]+|[!@#]\d+)$")  # Summer2024, Orbit7!
_CONSTANT = lazy_pattern(rb"[A-Z]{2,}\d*(?:_[A-Z]+\d*)+$|\(?0x[\dA-Fa-f]{1,8}[UL]*\)?$")  # DB_V2_LOGIN, 0x0B95
_LONG_WORD = lazy_pattern(rb"[a-z]{16,}$|[A-Z]{16,}$")
_IN_FOURS = lazy_pattern(rb"[a-z]{4}(?: [a-z]{4}){3}$")  # as Google shows an app password
_TOKEN_CHARACTERS = lazy_pattern(rb"[\w+/=:.-]+$")
_HASH = lazy_pattern(rb"(?:[\w.-]+[:_/-])?[0-9a-fA-F-]+$")  # 9d41c7e3, build-9d41c7e3


def is_secret(value: bytes, expected: Expected, literal: bool) -> bool:
    """Return whether `value` is a secret. `literal` says that its syntax rules out code, as quotes do."""
    value = value[:MAX_JUDGED] if literal else value[:MAX_JUDGED].rstrip(b",;")
    if MARK.encode() in value:
        return _is_rest_of_secret(value)
    if _IN_FOURS.match(value):
        value = value.replace(b" ", b"")
    least_length, least_bits = _MINIMUMS[expected]
    if len(value) < least_length or _is_something_else(value, expected, literal):
        return False
    bits = randomness(value)
    if _PLACEHOLDER.search(value) or (not literal and (_EXPRESSION.match(value) or _IDENTIFIER.match(value))):
        return bits >= _BEYOND_DOUBT
    if bits >= least_bits and not value.isdigit():
        return True
    if expected is not Expected.PASSWORD or _EXAMPLE_WORD.search(value):
        return False
    if _LONG_WORD.match(value):
        return bits >= -3  # words that long score far lower
    return bool((_CHOSEN if literal else _CHOSEN_NOT_CODE).match(value))


def _is_something_else(value: bytes, expected: Expected, literal: bool) -> bool:
    """Return whether `value` has a shape that is no secret's, however random it scores."""
    if expected is Expected.BARE_KEY and (_HASH.match(value) or not _TOKEN_CHARACTERS.match(value)):
        return True
    is_attribute = not literal and b"." in value and bool(_IDENTIFIER.match(value))
    is_pattern = len(_REGULAR_EXPRESSION.findall(value)) > 1
    return is_attribute or is_pattern or _is_text(value) or bool(_ADDRESS.match(value) or _CONSTANT.match(value))


def is_login_password(value: bytes) -> bool:
    """Return whether a value that can only be a password, as in a URL, is a real one. A plain word counts."""
    value = value[:MAX_JUDGED]
    if MARK.encode() in value:
        return _is_rest_of_secret(value)
    if _PLACEHOLDER.search(value) or _EXAMPLE_WORD.search(value) or _CONSTANT.match(value):
        return is_secret(value, Expected.SECRET, literal=True)
    return len(value) >= 4


def _is_text(value: bytes) -> bool:
    """Return whether `value` has several words, or is mostly not ASCII, as a translated label is."""
    return len(value.split()) > 1 or len(value.decode("ascii", "ignore")) < 0.8 * len(value)


def _is_rest_of_secret(value: bytes) -> bool:
    """Return whether only the start of a secret was redacted, as in [REDACTED](q7#kz, which old archives hold."""
    rest = value.removeprefix(MARK.encode())
    return rest != value and len(rest) >= 4 and not _is_text(rest) and randomness(rest.replace(MARK.encode(), b"")) > 0

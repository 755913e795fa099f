"""Finding values that are given to a name, such as `DB_PASSWORD=…`, in any common syntax."""

from collections.abc import Iterator

from sessions_app.transcripts.redaction.names import KEY_STEM, PASSWORD_STEM, SECRET_STEM, expected_of
from sessions_app.transcripts.redaction.patterns import (
    NEWLINE,
    QUOTE,
    SPACE,
    LinearPattern,
    Span,
    lazy_pattern,
    matched,
)
from sessions_app.transcripts.redaction.secrecy import MAX_JUDGED, Expected, is_secret
from sessions_app.transcripts.redaction.value_spans import read_value

_GREATER = r"(?:>|\\u003e)"  # Go's JSON escapes it
# A line break and the next indent, with a diff's + or the number that the Read tool adds.
_NEXT_LINE = rf"{NEWLINE}(?: *\d+(?:\xe2\x86\x92|\\u2192|\t|\\t))?\+?{SPACE}*"
_AFTER_NAME = rf"(?:{QUOTE}\]?)?{SPACE}*"
_OPENING = rf"[bru@]?{QUOTE}"

# What may stand between a name and its value, and whether that value must have quotes. The first that fits counts.
_SEPARATORS = [
    (rf":{SPACE}[|>]-?{_NEXT_LINE}", False),  # a YAML block
    (rf"{QUOTE}?,?(?:{SPACE}*|{_NEXT_LINE}){QUOTE}?[Vv]alue{QUOTE}?{SPACE}*[:=]{SPACE}*", False),  # name: KEY, value: v
    (rf"{_AFTER_NAME}(?::|[:=!]?==?|={_GREATER}|<-|\|\||\?\?){SPACE}*", True),  # "key": "v", env.KEY || "v"
    (rf"{QUOTE}, (?:default=)?|',|\(", True),  # getenv("KEY", "v"), setKey("v")
    (rf"{_AFTER_NAME}[:=]{SPACE}*[(\[]?(?:{_NEXT_LINE})?", True),  # keys = ["v"], or the value on the next line
    (rf"{_AFTER_NAME}:?={SPACE}*(?:new )?(?:\[\])?[\w.:]+\(", True),  # key = SecretStr("v")
    (rf"(?::{SPACE}*|{SPACE}+|\[\d*\])[\w&?\[\]]*(?: \| None)?{SPACE}*={SPACE}*", True),  # key: str = "v"
    (rf"{QUOTE}[)\]]{SPACE}*(?:or|\|\||\?\?){SPACE}*", True),  # getenv("KEY") or "v"
    (rf"(?:\]|\*\*|`)?{SPACE}*(?:={_GREATER}|[:?]?=|:\*\*|:-?){SPACE}*", False),  # KEY=v, ${KEY:-v}, **Key:** v
    (_GREATER, False),  # <key>v</key>
    (rf"`?(?: for [\w@.-]+)?{SPACE}+(?:is:?|\|){SPACE}+", False),  # the key is v, | KEY | v |
]
_BEFORE_QUOTED = "|".join(between for between, _ in _SEPARATORS)
_SPACE_AND_QUOTE = rf"""{SPACE}+\\*["']"""  # #define KEY "v", but not a Go field's `tag`
_BEFORE_UNQUOTED = "|".join(between for between, quoted in _SEPARATORS if not quoted)
# KEY_PROD, key2, keyProd
_SUFFIX = r"(?:[sS]|\d\d?|[_-][\w-]*|[A-Z][a-z]+)?"
# Names that a space alone may separate from their value: --token v, ENV API_KEY v, a .netrc's `password v`
_SPACED_NAME = (
    r"(?: -[\w-]*(?:pass(?:word|wd|phrase)?|Password|pwd?|secret|token|key|auth)"
    r"|(?:_PASS|PASSWORD|SECRET|TOKEN|_KEY|APIKEY)(?:_[A-Z_]+)?|[_.](?:secret|token|key)|authToken|password|requirepass|masterauth)"
)
# Code is full of `token = next_token`, so the hint passes over values that are short or only words.
_CHARACTER = r"(?:[^\s\\]|\\+[^nt\\\s]|\\\\[nt])"  # of a value
_UNWORDLIKE = (
    r"(?:[A-Za-z]\d|\d[A-Za-z]|\d{7}|[A-Z]{2}[a-z]|[a-z][A-Z]{2}|[A-Z][a-z][A-Z]|[a-z]{12}|[A-Z]{12}"
    rf"""|TED\][^\s\\"'`,]|(?:[!@#%^+~?|:=>]|\w[$&*]){_CHARACTER})"""  # q7, QZk, a#b, or more after MARK
)
_NOT_WORDS = rf"(?:{_CHARACTER}{{4,}}?{_UNWORDLIKE}|{_CHARACTER}{{0,3}}{_UNWORDLIKE}{_CHARACTER}{{4}})"

HINT = "|".join(
    [
        rf"(?:{PASSWORD_STEM}|{SECRET_STEM}|{KEY_STEM}){_SUFFIX}"
        rf"(?:(?:{_BEFORE_QUOTED}){_OPENING}|{_BEFORE_UNQUOTED}|{_SPACE_AND_QUOTE}){_NOT_WORDS}",
        rf"{PASSWORD_STEM}{_SUFFIX}(?:=|{_AFTER_NAME}[:=] ?{QUOTE}){_CHARACTER}{{6}}",  # words may be a password
        rf"PASS={_CHARACTER}{{6}}",
        rf"{PASSWORD_STEM}{_AFTER_NAME}[:=] ?{QUOTE}?[a-z]{{4}} [a-z]{{4}} [a-z]{{4}} ",  # an app password
        rf"{_SPACED_NAME}{SPACE}+{_NOT_WORDS}",
    ]
)
_CANDIDATE = LinearPattern(HINT)

_MAX_NAME = 80  # bytes
_MAX_ELEMENT = 4000  # bytes of an XML element
_NAME_BACKWARDS = lazy_pattern(rb"(?:[\w-](?!\\))*")  # _BD, for the DB_ of DB_PASSWORD; not the n of \n
_NAME_END = lazy_pattern(rb"(?i:(?:api|access|private|auth) (?=key)|[ .])?[\w-]*")  # PASSWORD_PROD, API key
_TO_VALUE = lazy_pattern(
    "|".join([*(f"(?:{between})(?={_OPENING * quoted})" for between, quoted in _SEPARATORS), f"{SPACE}+"]).encode()
)
_LINE_START = lazy_pattern(rb"(?:^|\n|\\n|\xe2\x86\x92|\d:)[ \t+-]*(?:export )?$")  # also after a line's number
# The character that ends an unquoted value, by the one before its name: ?key=v&, ;Pwd=v; and "KEY=v"
_CLOSERS = {b"?": b"&", b"&": b"&", b";": b";", b'"': b'"', b"'": b"'", b"`": b"`", b"{": b"}", b"<": b"</"}


def find(data: bytes) -> Iterator[Span]:
    position = 0
    while candidate := _CANDIDATE.search(data, position):
        name_start, name_end = _name_around(data, candidate.start())
        position = max(name_end, candidate.start() + 1)
        if span := _secret_after(data, name_start, name_end):
            yield span
            position = span[1]


def _name_around(data: bytes, stem: int) -> Span:
    """Return the span of the whole name whose hint starts at `stem`."""
    before = matched(_NAME_BACKWARDS, data[max(0, stem - _MAX_NAME) : stem][::-1])
    start = stem + 1 if data[stem] in b" ." else stem - len(before)
    return start, stem + len(matched(_NAME_END, data, stem))


def _secret_after(data: bytes, name_start: int, name_end: int) -> Span | None:
    """Return the span of the value that is given to a name, if it is a secret."""
    name = data[name_start:name_end].decode()
    expected = expected_of(name)
    separator = matched(_TO_VALUE, data, name_end, name_end + 200)
    if not expected or not separator or data.startswith(b"::", name_end):
        return None
    before = data[max(0, name_start - 40) : name_start]
    start = name_end + len(separator)
    name_is_quoted = separator.lstrip(b"\\")[:1] == before[-1:]
    closer = b"" if name_is_quoted else _CLOSERS.get(before[-1:], b"")
    if separator.endswith((b"get(", b"getenv(")):  # what follows is another name
        return None
    if separator == b">" and data.find(f"</{name}".encode(), start, start + _MAX_ELEMENT) < 0:  # a placeholder
        return None
    ends_line = bool(_LINE_START.search(before))
    if expected is Expected.BARE_KEY and closer == b"&":  # a URL's ?key= is an API key
        expected = Expected.KEY
    value = read_value(data, start, start + MAX_JUDGED, closer, ends_line)
    if not is_secret(data[value.start : value.end], expected, _is_literal(name, separator, closer, value.quoted)):
        return None
    return read_value(data, start, len(data), closer, ends_line)[:2]


def _is_literal(name: str, separator: bytes, closer: bytes, quoted: bool) -> bool:
    """Return whether the syntax says that a value is the named thing itself: no code, and no argument of a call."""
    if name.startswith("--") or closer == b"</":
        return True
    if quoted:
        return not separator.rstrip().endswith((b"(", b",")) and (name.isupper() or not separator.isspace())
    return separator == b"=" and (name.isupper() or closer in (b"&", b";"))

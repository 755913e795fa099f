"""Finding credentials by their place: in a URL, a header, a command's arguments or a statement."""

import re
from collections.abc import Iterator
from urllib.parse import SplitResult, urlsplit

from sessions_app.transcripts.redaction.patterns import QUOTE, LinearPattern, Span, lazy_pattern
from sessions_app.transcripts.redaction.secrecy import Expected, is_login_password, is_secret
from sessions_app.transcripts.redaction.value_spans import read_value

# Programs, and what stands just before the password that each is given.
_FLAGS = {
    r"(?:mysql|mariadb)(?:-?(?:dump|admin|import|check|sh))?|7za?|unrar": r"-p",
    r"sshpass": r"-p ?",
    r"(?:docker|podman|buildah|skopeo|registry|az|oc|cf) login|mongo(?:sh|dump|restore|export|import)?|twine": r"-p +",
    r"(?:redis|valkey)-cli": r"(?:-a|AUTH) +",
    r"sqlcmd|bcp|mosquitto_[ps]ub|ipmitool|(?:un)?zip": r"-P +",
    r"ldap(?:search|add|modify|delete|whoami)|add-generic-password": r"-w +",
    r"curl": rf"""(?:-[a-zA-Z]*u ?|--(?:proxy-)?user[ =]){QUOTE}?[^\s:"'\\]*:""",  # -u name:password
    r"https?|xh": rf"(?:-a|--auth)[ =]{QUOTE}?[\w.@-]+:",
    r"lftp": rf"-u ?{QUOTE}?[\w.@-]+,",
    r"ssh-keygen": r"-[NP] +",
    r"smbclient": rf"-U ?{QUOTE}?[\w.-]+%",
    r"htpasswd": r"-\w*b\w* +(?:-\w+ +)*\S+ +\S+ +",  # -b file name password
    r"gh secret set": r"(?:-b|--body)[ =]",
    r"openssl enc": r"-k +",
    r"rabbitmqctl": r"(?:add_user|change_password) +\S+ +",
}
_ARGUMENTS = r"(?:[^\n\\|;]|\\[^n]|\\\\\\n)*?"  # of one command, whose lines may end in a backslash
_PROGRAM = LinearPattern(rf"(?:\b|\\n)(?:{'|'.join(_FLAGS)}) ")
_COMMANDS = [
    lazy_pattern(rf"(?:\\n)?(?:{program})(?: (?:[^\n|;&]|(?<=\\)\n)*?)?? {flag}".encode())
    for program, flag in _FLAGS.items()
]
_MAX_COMMAND = 400

# What stands just before a password: IDENTIFIED BY 'v', auth=("name", "v"), a .pgpass line
_BEFORE_PASSWORD = (
    rf"(?i:identified (?:with \w+ )?by) {QUOTE}"
    rf"|(?:auth ?= ?|BasicAuth|\.login)\({QUOTE}[\w.@+-]+{QUOTE}, ?|:5432:[\w*]+:\w+:"
    r"|ConvertTo-SecureString (?:-String )?"
)
# What stands just before a token: Bearer v, Authorization: Basic v, a signed URL's sig=v
_BEFORE_TOKEN = (
    r"(?i:bearer|authorization[\Wf]{1,8}(?:basic|token|bot|api-?key|key|ssws)) +"
    r"|(?:[?&]|\\u0026)(?:sig|X-(?:Amz|Goog)-Signature)=|vault login "
)
_TOKEN = r"(?:[\w.~+/=%|:-]|\\/){12,}"
# echo v | docker login --password-stdin
_PIPED = r"\| *(?:sudo -S|chpasswd|[\w ./:@=$-]*(?:--password-stdin|--with-token|secret (?:set|put|create) ))"
_ECHO = lazy_pattern(rb"(?:echo(?: -n)?|printf(?: .?%s.?)?) (?=\S+ *$)")
_USERINFO = r"""://[^\s:/@"\\<(\[]*:(?:[^\s"\\]|\\u0)+@"""  # ://name:password@, whose password may hold an @ too
_GO_ADDRESS = r"@(?:tcp|unix)\("  # name:password@tcp(db:3306)/shop
_GO_PASSWORD = lazy_pattern(rb"""[\s"'`=][\w.-]+:(\S+)$""")
_TOKEN_AS_USER = r"://[\w-]{20,}(?::x-oauth-basic|:)?@"
_HOST_AND_PORT = lazy_pattern(r"[\w.${}-]+:\d{2,5}|[a-z\d.-]{2,}")  # localhost:3000, example.com
_URL_TAIL = lazy_pattern(r"[=/]")  # in a query or a fragment: ?to=a@b.example, #/users/a@b.example
_COOKIE_HEADER = rf"[Cc]ookie{QUOTE}?:? {QUOTE}?[\w.-]+="  # Cookie: id=v; theme=dark
_COOKIE_VALUE = lazy_pattern(rb"=([^;\s]+)")

HINT = "|".join(
    [
        *(rf"(?:{program})(?: {_ARGUMENTS})? {flag}" for program, flag in _FLAGS.items()),
        _BEFORE_PASSWORD,
        rf"(?:{_BEFORE_TOKEN}){_TOKEN}",
        _COOKIE_HEADER,
        _PIPED,
        _USERINFO,
        _TOKEN_AS_USER,
        _GO_ADDRESS,
    ]
)
_PASSWORD_PLACE = LinearPattern(_BEFORE_PASSWORD)
_TOKEN_PLACE = LinearPattern(rf"(?:{_BEFORE_TOKEN})({_TOKEN})", groups=True)
_COOKIES = LinearPattern(rf"""{_COOKIE_HEADER}[^\s"'\\]*(?: [\w.-]+=[^\s"'\\]*)*""")
_PIPE = LinearPattern(_PIPED)
_GO_HOST = LinearPattern(_GO_ADDRESS)
_URL = LinearPattern(f"{_USERINFO}|{_TOKEN_AS_USER}")


def find(data: bytes) -> Iterator[Span]:
    yield from _in_urls(data)
    yield from _in_go_addresses(data)
    yield from _in_cookies(data)
    for header in _TOKEN_PLACE.finditer(data):
        if is_secret(header[1], Expected.SECRET, literal=True):
            yield header.span(1)
    for start, closer in _password_places(data):
        value = read_value(data, start, start + _MAX_COMMAND, closer, ends_line=True)
        if is_secret(data[value.start : value.end], Expected.PASSWORD, literal=True):
            yield value[:2]


def _in_urls(data: bytes) -> Iterator[Span]:
    for url in _URL.finditer(data):
        start = url.start() + len("://")
        user, _, password = url[0][3:-1].partition(b":")
        if password in (b"", b"x-oauth-basic"):
            if is_secret(user, Expected.KEY, literal=True):
                yield start, start + len(user)
            continue
        if _ends_after_host(url[0], password):
            password = (_split(url[0]).password or "").encode("latin-1")
        if is_login_password(password):
            yield start + len(user) + 1, start + len(user) + 1 + len(password)


def _ends_after_host(match: bytes, password: bytes) -> bool:
    """Return whether the @ that ends `match` is in the URL's path, query or fragment, and so ends no `password`.

    A URL parser would always say so after a /, ? or #, but people leave those unescaped in passwords.
    """
    try:
        parts = _split(match)
    except ValueError:  # such as a bracket in the password
        return False
    starts_with_host = _HOST_AND_PORT.fullmatch(parts.netloc.rpartition("@")[2])
    if starts_with_host and (parts.path or _URL_TAIL.search(parts.query + parts.fragment)):
        return True
    return bool(parts.path) and not is_secret(password, Expected.SECRET, literal=False)


def _split(match: bytes) -> SplitResult:
    """Return the parts of the start of a URL, from its :// on. Each byte is one character."""
    return urlsplit(match.decode("latin-1").removeprefix(":"))


def _in_go_addresses(data: bytes) -> Iterator[Span]:
    for host in _GO_HOST.finditer(data):
        end = host.start()
        login = _GO_PASSWORD.search(b" " + data[max(0, end - 100) : end])
        if login and not login[1].startswith(b"//") and is_login_password(login[1]):
            yield end - len(login[1]), end


def _in_cookies(data: bytes) -> Iterator[Span]:
    for header in _COOKIES.finditer(data):
        for cookie in _COOKIE_VALUE.finditer(data, *header.span()):
            if is_secret(cookie[1], Expected.KEY, literal=True):
                yield cookie.span(1)


def _password_places(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield where each password starts, with the quote that is open there, as in -u 'name:password'."""
    for program in _PROGRAM.finditer(data):
        for pattern in _COMMANDS:
            if command := pattern.match(data, program.start(), program.start() + _MAX_COMMAND):
                open_quote = re.search(rb"""["']""", command[0].rpartition(b" ")[2])
                yield command.end(), open_quote[0] if open_quote else b""
    for place in _PASSWORD_PLACE.finditer(data):
        yield place.start() + len(place[0].rstrip(b"\\\"'`")), b""  # before its opening quote
    for pipe in _PIPE.finditer(data):
        if echo := _ECHO.search(data, max(0, pipe.start() - _MAX_COMMAND), pipe.start()):
            yield echo.end(), b""

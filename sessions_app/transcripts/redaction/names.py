"""What a variable's, field's or flag's name says about its value."""

from functools import lru_cache

from sessions_app.transcripts.redaction.patterns import lazy_pattern
from sessions_app.transcripts.redaction.secrecy import Expected

# A name that may mean a secret holds one of these.
PASSWORD_STEM = r"(?:[Pp]ass|[A-Z_]PASS|(?i:pass(?:w(?:or)?d|phrase|code)|pwd?))"  # not a test's PASS
SECRET_STEM = r"(?i:secret|token|cred(?:ential)?|(?:api|access|private|auth)[_ -]?key|_auth)"
KEY_STEM = r"(?i:key|auth(?:orization)?|salt|pepper|_pat|hmac|psk)"

_WORD = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # DB, Password in DBPassword
_MEANINGS = [
    # DBPASS and PGPASSWORD, but not bypass
    (
        lazy_pattern(r"(?!(?:by|com|sur|over|tres)pass)\w*(?:pass(?:w(?:or)?ds?|phrase|code)?|pwd)|pw"),
        Expected.PASSWORD,
    ),
    (lazy_pattern(r"\w*(?:secret|token|credential|(?:api|access|private|auth)key)s?|creds?"), Expected.SECRET),
    (lazy_pattern(r"(?!mon|hot|tur|pub)\w*keys?|auth(?:orization)?|salt|pepper|pat|hmac|psk"), Expected.KEY),
]
# In api_key, these make the key a secret for certain.
_SECRET_KEYS = set("access account api auth encryption license master private secret signing".split())  # noqa: SIM905
# In cache_key or page_token, these say that it is no secret.
_HARMLESS_BEFORE = lazy_pattern(
    r"public|pub|publishable|site|host|cache|primary|foreign|sort|partition|range|row|object|file|routing|idempotency"
    r"|dedupe?|unique|lookup|index|map|hash|storage|query|translation|issue|gpg|page|next|continuation|cursor|sync"
)
# In token_url or key_fingerprint, these say that it is no secret.
_HARMLESS_AFTER = lazy_pattern(
    r"(?:name|path|file|dir|ur[il]|endpoint|type|kind|hash|sha|digest|checksum|fingerprint|id|arn|ref|address|version"
    r"|len|length|size|count|limit|prefix|suffix|pattern|re|regexp?|char|charset|alphabet|format|label|field|header"
    r"|error|message|expiry|expire|at|ttl|algorithm|alg|const|commit|mint|contract)s?"
)


@lru_cache(maxsize=4096)
def expected_of(name: str) -> Expected | None:
    """Return the kind of secret that `name` may hold, if any. DB_PASSWORD_PROD holds a password; token_url, none."""
    words = [word.lower() for word in _WORD.findall(name[-100:])]
    if words[-2:] == ["secret", "id"]:  # Vault's, which signs in
        return Expected.SECRET
    if "public" in words[-3:-1] and "key" in words:  # publicKeyToken
        return None
    for position in reversed(range(len(words))):
        word = words[position]
        before = words[position - 1] if position else ""
        if _HARMLESS_AFTER.fullmatch(word):
            return None
        expected = next((meaning for pattern, meaning in _MEANINGS if pattern.fullmatch(word)), None)
        if expected is None:
            continue
        if expected is not Expected.PASSWORD and word != "secret" and _HARMLESS_BEFORE.fullmatch(before):
            return None
        if len(words) - position > 4:  # too far from the end to be what the name is about
            return None
        if expected is Expected.PASSWORD and position < len(words) - 1 and not name.isupper():
            return Expected.SECRET  # passwordPolicy is about a password, and only a random value is one
        if expected is Expected.KEY and before in _SECRET_KEYS:
            return Expected.SECRET
        return Expected.BARE_KEY if name in ("key", "Key", "keys") else expected
    return None

"""Typed access to `TOLDONCE_*` settings, from the environment or else `settings.env`."""

import codecs
import difflib
import io
import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream

T = TypeVar("T")
PREFIX = "TOLDONCE_"
FLAGS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class Environment:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.saved = read_settings_file(file) if file.exists() else {}
        self.known: set[str] = set()

    def text(self, name: str, default: str = "") -> str:
        self.known.add(PREFIX + name)
        return os.environ.get(PREFIX + name, self.saved.get(PREFIX + name, "")).strip() or default

    def parsed(self, name: str, default: str, parse: Callable[[str], T], expected: str) -> T:
        value = self.text(name, default)
        try:
            return parse(value)
        except (ValueError, KeyError, OSError, ImproperlyConfigured):
            shown = "" if name.endswith("URL") else f", not {value!r}"  # a URL may hold a password
            raise ImproperlyConfigured(
                f"{PREFIX}{name} must be {expected}{shown}. It is set in the environment or in {self.file}."
            ) from None

    def flag(self, name: str, default: bool = False) -> bool:
        return self.parsed(name, str(default), lambda value: FLAGS[value.lower()], "1 or 0")

    def number(self, name: str, default: int) -> int:
        return self.parsed(name, str(default), positive, "a whole number above 0")

    def url(self, name: str, *schemes: str) -> str:
        def check(value: str) -> str:
            parts = urlsplit(value)
            if value and (parts.scheme not in schemes or parts.port == 0 or not (parts.netloc or parts.path)):
                raise ValueError
            return value.rstrip("/")

        return self.parsed(name, "", check, f"a URL that starts with {schemes[0]}://")

    def refuse_unknown(self) -> None:
        """Raise for a name in the file that is no setting, since a misspelt one would silently do nothing."""
        for name in sorted(self.saved.keys() - self.known):
            near = difflib.get_close_matches(PREFIX + name.removeprefix(PREFIX), self.known, n=1, cutoff=0.8)
            hint = f"Did you mean {near[0]}?" if near else "docs/settings.md lists them."
            raise ImproperlyConfigured(f"{self.file}: {name} is not a setting of this file. {hint}")


def positive(value: str) -> int:
    if (number := int(value)) <= 0:
        raise ValueError
    return number


def read_settings_file(file: Path) -> dict[str, str]:
    data = file.read_bytes()
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise ImproperlyConfigured(f"{file} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
    values = {}
    for entry in parse_stream(io.StringIO(text, newline=None)):
        if entry.error or (entry.key and entry.value is None):
            written = entry.original.string
            line = entry.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            raise ImproperlyConfigured(f"{file}, line {line}: expected NAME=value.")
        if entry.key:
            values[entry.key.upper()] = entry.value or ""
    return values


def stored_secret(file: Path) -> str:
    """The secret in `file`, made at random if there is none. Linking it into place lets two first starts agree."""
    if not file.exists():
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.link(draft.name, file)
    return file.read_text()

"""Typed access to `TOLDONCE_*` settings, from the environment or else `settings.env`."""

import difflib
import io
import logging
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from dotenv import dotenv_values

from sessions_app.common.files import write_atomically

T = TypeVar("T")
PREFIX = "TOLDONCE_"
FLAGS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class Environment:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.saved = read_settings_file(file) if file.exists() else {}
        self.known: set[str] = set()  # the names that have been asked for

    def text(self, name: str, default: str = "") -> str:
        self.known.add(PREFIX + name)
        return os.environ.get(PREFIX + name, self.saved.get(PREFIX + name, "")).strip() or default

    def parsed(self, name: str, default: str, parse: Callable[[str], T], expected: str) -> T:
        """Returns `parse` of a setting's text. If that fails, the error says that the value must be `expected`."""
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
        """Raises for a name in the file that is no setting, since a misspelt one would silently do nothing."""
        for name in sorted(self.saved.keys() - self.known):
            near = difflib.get_close_matches(PREFIX + name.removeprefix(PREFIX), self.known, n=1, cutoff=0.8)
            hint = f"Did you mean {near[0]}?" if near else "docs/settings.md lists them."
            raise ImproperlyConfigured(f"{self.file}: {name} is not a setting of this file. {hint}")


def positive(value: str) -> int:
    number = int(value)
    if number <= 0:
        raise ValueError
    return number


def read_settings_file(file: Path) -> dict[str, str]:
    """Returns the values in a file of NAME=value lines. Raises for any other line that is not blank or a comment."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    logging.getLogger("dotenv").setLevel(logging.ERROR)  # it would only warn of a bad line, and we name that line
    values = {}
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        parsed = dotenv_values(stream=io.StringIO(line), interpolate=False)
        setting = {name.upper(): value for name, value in parsed.items() if value is not None}
        if not setting:
            raise ImproperlyConfigured(f"{file}, line {number}: expected NAME=value.")
        values.update(setting)
    return values


def stored_secret(file: Path) -> str:
    """Returns the secret in `file`, first making a random one if there is none. Two first starts get the same one."""
    if not file.exists():
        write_atomically(file, secrets.token_urlsafe(48).encode(), overwrite=False)
    return file.read_text()

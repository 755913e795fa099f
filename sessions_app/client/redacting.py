"""Removing secrets from what the client sends to a team's server or writes to its own files.

The client starts without the installed packages, and redaction takes longer to load than a whole hook may take. So it
is loaded only when there is something to redact.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar, cast

from sessions_app.client.state import State

Json = TypeVar("Json")


class CannotRedact(Exception):
    """Redaction cannot be loaded, so nothing that may hold a secret is sent."""


def redacted(value: Json) -> Json:
    """Return a text, or decoded JSON, with its secrets replaced."""
    with _installed_packages():
        from sessions_app.transcripts.redaction import redact_value
    return cast(Json, redact_value(value))


def redacted_lines(data: bytes) -> bytes:
    """Return as many lines of a transcript as `data` has, with their secrets replaced."""
    with _installed_packages():
        from sessions_app.transcripts.decoding import redact_lines
    return redact_lines(data)


def redacted_or_empty(text: str) -> str:
    """Return `text` with its secrets replaced, or "" if redaction cannot be loaded."""
    with suppress(CannotRedact):
        return redacted(text)
    return ""


def save_fault(state: State, what: str, error: BaseException) -> None:
    """Save an unexpected error for `status` to report. Its message may quote a command or a prompt."""
    state.save_text("fault", f"{what} failed with {type(error).__name__}: {redacted_or_empty(str(error))}")


@contextmanager
def _installed_packages() -> Iterator[None]:
    _add_site_folders()
    try:
        yield
    except ImportError as error:
        cause = f"redaction cannot be loaded ({error}), so nothing is sent until Toldonce is reinstalled"
        raise CannotRedact(cause) from None


@cache
def _add_site_folders() -> None:
    if sys.flags.no_site:
        import site

        site.main()

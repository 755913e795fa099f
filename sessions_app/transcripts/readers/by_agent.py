"""Choosing the reader for an agent's records."""

from collections.abc import Sequence

from sessions_app.common.agents import CLAUDE_CODE, CODEX, GEMINI
from sessions_app.transcripts.fields import Record
from sessions_app.transcripts.parsed import Parsed
from sessions_app.transcripts.readers import claude, codex, gemini

_READERS = {CLAUDE_CODE: claude.read, CODEX: codex.read, GEMINI: gemini.read}


def read(provider: str, records: Sequence[Record], parsed: Parsed) -> Parsed:
    """Add what one run of an agent's records holds to `parsed`, and return it."""
    _READERS[provider](records, parsed)
    return parsed

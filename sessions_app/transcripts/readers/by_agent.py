"""Choosing the reader for an agent's records."""

from collections.abc import Sequence

from sessions_app.common.agents import CLAUDE_CODE, CODEX, GEMINI
from sessions_app.transcripts.fields import Record
from sessions_app.transcripts.parsed import Parsed
from sessions_app.transcripts.readers import claude, codex, gemini

_READERS = {CLAUDE_CODE: claude.read, CODEX: codex.read, GEMINI: gemini.read}


def read(provider: str, records: Sequence[Record], parsed: Parsed) -> Parsed:
    """Add to `parsed` what one run of an agent's records holds, and return `parsed`."""
    _READERS[provider](records, parsed)
    return parsed

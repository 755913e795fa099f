"""Choosing the reader for an agent's records."""

from collections.abc import Sequence

from sessions_app.common.agents import CLAUDE_CODE, CODEX, GEMINI
from sessions_app.transcripts import parser
from sessions_app.transcripts.readers import codex, gemini
from sessions_app.transcripts.values import Record

_READERS = {CLAUDE_CODE: parser.read, CODEX: codex.read, GEMINI: gemini.read}


def read(provider: str, records: Sequence[Record], parsed: parser.Parsed) -> parser.Parsed:
    """Add what one run of an agent's records holds to `parsed`, and return it."""
    _READERS[provider](records, parsed)
    return parsed

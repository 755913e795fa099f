"""Turning an agent's records into events. Each agent's reader adds to a `Parsed` what one run of records holds."""

from sessions_app.common.agents import CLAUDE_CODE, CODEX, GEMINI
from sessions_app.transcripts.readers import claude, codex, gemini

READERS = {CLAUDE_CODE: claude.read, CODEX: codex.read, GEMINI: gemini.read}

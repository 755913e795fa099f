"""Telling which agent wrote a transcript, and which session it belongs to."""

import os
from typing import BinaryIO, TypedDict

from sessions_app.common import json_lines
from sessions_app.common.agents import AGENTS, CLAUDE_CODE, CODEX, GEMINI
from sessions_app.common.errors import UserError
from sessions_app.common.remotes import normalise_remote

_MAX_PATH = 600  # characters


class TranscriptDescription(TypedDict):
    provider: str
    session: str
    cwd: str  # the folder that the session began in
    remote: str  # as the transcript records it


class NotATranscript(UserError):
    def __init__(self) -> None:
        *others, last = (agent.NAME for agent in AGENTS.values())
        super().__init__(f"not a transcript of {', '.join(others)} or {last}")


def describe(path: str) -> TranscriptDescription | None:
    """Return whose transcript a file is, or None while it holds no conversation.

    The recorded remote is given only if the session's folder is gone. Otherwise the folder itself is asked.
    """
    with json_lines.open_transcript(path) as file:
        description = describe_stream(file, path)
    if description and os.path.isdir(description["cwd"]):
        description["remote"] = ""
    return description


def describe_stream(file: BinaryIO, path: str = "") -> TranscriptDescription | None:
    """Return whose transcript an open file is, or None. With no `path`, no other file is looked at."""
    provider = _provider_of(file)
    if not provider:
        return None
    file.seek(0)
    heading = AGENTS[provider].heading(json_lines.records_of(file), path)
    if not heading:
        return None
    return TranscriptDescription(
        provider=provider,
        session=json_lines.safe_session_id(heading.session),
        cwd=_storable(heading.cwd),
        remote=_storable(normalise_remote(heading.remote)),
    )


def _provider_of(file: BinaryIO) -> str:
    """Return the agent that wrote the first record of a known format, or "" if no line is finished yet."""
    for record in json_lines.records_of(file):
        for provider in (GEMINI, CODEX, CLAUDE_CODE):  # Gemini's header would also pass for Claude Code's
            if AGENTS[provider].wrote(record):
                return provider
    file.seek(0)
    for line in json_lines.lines_of(file):
        is_half_written = line.startswith(b"{") and not line.endswith(b"\n")
        if line.strip() and not is_half_written:
            raise NotATranscript
    return ""


def _storable(text: str) -> str:
    """Return `text` without NUL or lone surrogates, which databases refuse."""
    return text.replace("\0", "").encode(errors="replace").decode()[:_MAX_PATH]

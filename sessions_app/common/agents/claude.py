"""Claude Code's files and tools. Every hook needs `home`, so `files` is imported only where it is used."""

from __future__ import annotations

import os

from sessions_app.common import tools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from sessions_app.common.transcript_files import Record

NAME = "Claude Code"
RESUME = ("claude", "--resume")

_TYPES = ("user", "assistant", "summary", "file-history-snapshot")  # these may lack a session id


def home() -> str:
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")


def folders(home: str) -> list[str]:
    return [os.path.join(home, "projects")]


def find(home: str) -> list[str]:
    from sessions_app.common import transcript_files

    return transcript_files.find_transcripts(folders(home)[0])


def wrote(record: Record) -> bool:
    return "sessionId" in record or record.get("type") in _TYPES


def describe(records: Iterable[Record], path: str) -> dict[str, str] | None:
    from sessions_app.common import transcript_files

    name = os.path.basename(path).removesuffix(".jsonl")
    # A resumed copy opens with records of the session it came from, so the file's name is the better witness.
    session, cwd, conversation = name if transcript_files.is_uuid(name) else "", "", False
    for record in records:
        session, cwd = session or tools.text_of(record, "sessionId"), cwd or tools.text_of(record, "cwd")
        conversation = conversation or record.get("type") in ("user", "assistant")
        if session and cwd:
            break
    if not cwd and not conversation:
        return None
    if name.startswith("agent-"):  # it belongs where its session began, wherever the agent had gone
        folder = os.path.dirname(path)
        for parent in (
            f"{folder}/{transcript_files.session_id(session)}.jsonl",
            folder.rpartition("/subagents")[0] + ".jsonl",
        ):
            if os.path.isfile(parent) and not os.path.basename(parent).startswith("agent-"):
                with transcript_files.open_transcript(parent) as file:
                    if about := describe(transcript_files.records_in(transcript_files.lines_of(file)), parent):
                        return about
    return {"session": session or name, "cwd": cwd}


def companions(path: str) -> list[str]:
    from sessions_app.common import transcript_files

    folder = os.path.dirname(os.path.abspath(path))
    beside = [name for name in os.listdir(folder) if name.startswith("agent-") and name.endswith(".jsonl")]
    return [
        *transcript_files.find_transcripts(path.removesuffix(".jsonl")),
        *(os.path.join(folder, name) for name in beside),
    ]


def calls(name: str, arguments: object, cwd: str = "") -> list[tools.Call]:
    return [(name, arguments if isinstance(arguments, dict) else {})]

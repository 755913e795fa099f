"""Claude Code's files and tools. `interface.Agent` says what each function returns."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from sessions_app.common import json_lines, providers, tools
from sessions_app.common.agents.interface import Heading, KeptSession
from sessions_app.common.json_lines import Record
from sessions_app.common.side_files import SideFile, from_file

NAME = "Claude Code"
HOME_VARIABLE = providers.CLAUDE_HOME_VARIABLE
RESUME_COMMAND = "claude --resume"
RESUMES_IN_ANY_FOLDER = True
OPEN_FILE_COMMAND = ""

_TYPES_WITHOUT_SESSION_ID = ("user", "assistant", "summary", "file-history-snapshot")  # in old or other clients
# tool-results/b1x9k2.txt, subagents/agent-a1.meta.json
_SIDE_FILE = r"tool-results/.*\.(txt|json)|subagents/(.*/)?agent-[^/]*\.meta\.json"
_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # 4be1c2d0-7f3a-4c1e-9b52-0d6e8a1f3c47


home = providers.claude_home


def transcript_folders(home: str) -> list[str]:
    return [os.path.join(home, "projects")]


def find_transcripts(home: str) -> list[str]:
    return json_lines.find_transcripts(transcript_folders(home)[0])


def wrote(record: Record) -> bool:
    return "sessionId" in record or record.get("type") in _TYPES_WITHOUT_SESSION_ID


def heading(records: Iterable[Record], path: str) -> Heading | None:
    name = os.path.basename(path).removesuffix(".jsonl")
    # A resumed copy opens with records of the session that it came from, so the file's name is trusted first.
    session = name if re.fullmatch(_UUID, name) else ""
    cwd = ""
    has_conversation = False
    for record in records:
        session = session or tools.text_of(record, "sessionId")
        cwd = cwd or tools.text_of(record, "cwd")
        has_conversation = has_conversation or record.get("type") in ("user", "assistant")
        if session and cwd:
            break
    if not cwd and not has_conversation:
        return None
    # A subagent belongs where its session began, wherever the agent had gone by then.
    if _is_subagent_file(path) and (parent := _parent_heading(path, session)):
        return parent
    return Heading(session or name, cwd)


def companions(path: str) -> list[str]:
    """Subagents lie in a folder named for the session. Older clients put them beside its transcript."""
    folder = os.path.dirname(os.path.abspath(path))
    beside = [name for name in os.listdir(folder) if _is_subagent_file(name) and name.endswith(".jsonl")]
    below = json_lines.find_transcripts(path.removesuffix(".jsonl"))
    return below + [os.path.join(folder, name) for name in beside]


def side_files(path: str) -> list[SideFile]:
    """Large tool results, and each subagent's type and description, lie in a folder named for the session."""
    session_folder = path.removesuffix(".jsonl")
    found = []
    for folder, _, names in (*os.walk(f"{session_folder}/tool-results"), *os.walk(f"{session_folder}/subagents")):
        for name in sorted(names):
            file = os.path.join(folder, name)
            if re.fullmatch(_SIDE_FILE, os.path.relpath(file, session_folder)) and not os.path.islink(file):
                with suppress(FileNotFoundError):
                    found.append(from_file(file, os.path.relpath(file, os.path.dirname(session_folder))))
    return found


def calls(name: str, arguments: object, cwd: str = "") -> list[tools.Call]:
    return [(name, arguments if isinstance(arguments, dict) else {})]


def transcript_name(session: KeptSession) -> str:
    return f"{session.sid}.jsonl"


def restore_folder(session: KeptSession) -> str:
    project = re.sub(r"[^A-Za-z0-9]", "-", session.cwd)[:200] or "-"  # -home-dev-shop
    return f'"${{{HOME_VARIABLE}:-$HOME/.claude}}"/projects/{project}'


def _is_subagent_file(path: str) -> bool:
    return os.path.basename(path).startswith("agent-")


def _parent_heading(path: str, session: str) -> Heading | None:
    """Return the heading of the main transcript that a subagent's file belongs to, if that is still there."""
    folder = os.path.dirname(path)
    beside = f"{folder}/{json_lines.safe_session_id(session)}.jsonl"
    above = folder.rpartition("/subagents")[0] + ".jsonl"
    for parent in (beside, above):
        if os.path.isfile(parent) and not _is_subagent_file(parent):
            with json_lines.open_transcript(parent) as file:
                if found := heading(json_lines.records_of(file), parent):
                    return found
    return None

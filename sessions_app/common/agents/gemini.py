"""Gemini's files and tools."""

from __future__ import annotations

import os
import re

from sessions_app.common import tools, transcript_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from sessions_app.common.transcript_files import Record

NAME = "Gemini"
RESUME = ("gemini", "--resume")

_SHARED_ID = "a2a-server"  # of every session that an editor's agent mode runs
_RENAMED = {
    "run_shell_command": tools.SHELL,
    "read_file": tools.READ,
    "write_file": tools.WRITE,
    "replace": tools.EDIT,
    "grep_search": tools.GREP,
    "search_file_content": tools.GREP,
    "glob": tools.GLOB,
    "ask_user": tools.QUESTION,
    "google_web_search": tools.WEB_SEARCH,
}
_ABSOLUTE_PATH = r"(?<![\w/.])(?:/[\w.@+-]+){2,20}"  # /home/dev/shop/cart.py
_RELATIVE_ARGUMENT = r'"file_path": ?"([^/"][^"]*)"'  # "file_path": "src/cart.py"
_WORKSPACE = r"(?:Workspace Directories:\*\*\\n +- |working in the directory: )([^\"]+?)\\n"  # …directory: /shop\n
_EXIT_CODE = r"(?m)^Exit Code: (-?\d{1,9})$"  # Exit Code: 2
# The lines that follow a command's output, such as "Signal: (none)"
_ABOUT_THE_RUN = r"(?m)^(Error: \(none\)|(Exit Code|Signal|Background PIDs|Process Group PGID): .*)$\n?"


def home() -> str:
    return os.path.join(os.path.expanduser(os.environ.get("GEMINI_CLI_HOME") or "~"), ".gemini")


def folders(home: str) -> list[str]:
    return [os.path.join(home, "tmp")]


def find(home: str) -> list[str]:
    """Only in `chats`: tools' output and checkpoints lie beside it."""
    top = folders(home)[0]
    projects = os.listdir(top) if os.path.isdir(top) else []
    return [path for name in projects for path in transcript_files.find_transcripts(os.path.join(top, name, "chats"))]


def wrote(record: Record) -> bool:
    is_message = record.get("type") in ("user", "gemini") and "id" in record and "content" in record
    return is_message or "projectHash" in record or "$set" in record


def describe(records: Iterable[Record], path: str) -> dict[str, str] | None:
    header: Record = {}
    for record in records:
        header = header or (record if "sessionId" in record else {})
        if any(map(_is_conversation, messages_in(record))):
            break
    else:
        return None
    folder, name = os.path.split(path)
    session = tools.text_of(header, "sessionId") or name.partition(".")[0]
    if os.path.basename(os.path.dirname(folder)) == "chats":  # a subagent's, in a folder named for its session
        folder, session = os.path.split(folder)
    elif session == _SHARED_ID:
        session += "-" + tools.text_of(header, "startTime")
    if not path:
        return {"session": session, "cwd": ""}
    cwd = _read(os.path.join(folder, "../.project_root")).strip()
    return {"session": session, "cwd": cwd or _directory_with(tools.text_of(header, "projectHash"), path)}


def messages_in(record: Record) -> list[Record]:
    """The message that a record is, or those that it lists."""
    listed = [record] if "type" in record else (tools.part_of(record, "$set") or record).get("messages")
    return [message for message in listed if isinstance(message, dict)] if isinstance(listed, list) else []


def companions(path: str) -> list[str]:
    """The folder of a session's subagents is named by its id, whose start ends the name of its file."""
    folder, name = os.path.split(os.path.abspath(path))
    start = name.partition(".")[0][-8:]
    below = [os.path.join(folder, other) for other in os.listdir(folder) if other.startswith(start)]
    return [found for other in below for found in transcript_files.find_transcripts(other)]


def calls(name: str, arguments: object, cwd: str = "") -> list[tools.Call]:
    given = dict(arguments) if isinstance(arguments, dict) else {}
    if name in ("read_file", "write_file", "replace"):
        given["file_path"] = tools.absolute(tools.text_of(given, "file_path", "absolute_path"), cwd)
    elif name == "run_shell_command" and (workdir := tools.text_of(given, "dir_path", "directory")):
        given = {key: value for key, value in given.items() if key not in ("dir_path", "directory")}
        given["workdir"] = tools.absolute(workdir, cwd)
    elif name == "write_todos" and isinstance(listed := given.get("todos"), list):
        kept = [(tools.text_of(todo, "description"), tools.text_of(todo, "status")) for todo in listed]
        return [(tools.TASK_LIST, {"todos": [{"content": a, "status": b} for a, b in kept if b != "cancelled"]})]
    elif name in ("invoke_agent", "delegate_to_agent"):
        about, prompt = tools.text_of(given, "agent_name"), tools.text_of(given, "prompt", "objective", "request")
        return [(tools.SUBAGENT, {"description": about, "prompt": prompt})]
    elif name.startswith("mcp_") and not name.startswith("mcp__"):  # mcp_SERVER_tool
        name = name.replace("_", "__", 2)
    return [(_RENAMED.get(name, name), given)]


def unwrapped(result: str) -> str:
    """A tool's result without the tags that Gemini puts around it."""
    return result.replace("<untrusted_context>", "").replace("</untrusted_context>", "").strip()


def command_result(result: str) -> tuple[int, str]:
    """The exit code and the output in a shell call's `unwrapped` result."""
    printed = result.partition("\nOutput: ")[2] if result.startswith("Command: ") else result.removeprefix("Output: ")
    code = int((re.findall(_EXIT_CODE, result) or [0])[-1])
    return code, re.sub(_ABOUT_THE_RUN, "", printed).strip().removeprefix("(empty)")


def _is_conversation(message: Record) -> bool:
    kind = message.get("type")
    return kind == "gemini" or (kind == "user" and "<session_context>" not in str(message.get("content"))[:40])


def _directory_with(project_hash: str, path: str) -> str:
    """Find the directory of an older session, which recorded only the SHA-256 of it.

    It is nearly always the start of some path in the session, or in another of the same project. If no
    hash fits, what the session says of its workspace is used, or a path that it gives in both forms.
    """
    from hashlib import sha256

    guess = ""
    for other in (path, *transcript_files.find_transcripts(os.path.dirname(path))[:20]):
        if project_hash not in (text := _read(other)):
            continue
        paths = sorted(set(re.findall(_ABSOLUTE_PATH, text)))
        named = re.findall(_WORKSPACE, text)
        starts = {one.rsplit("/", cut)[0] for one in paths for cut in range(one.count("/"))}
        for start in (*named, *starts):
            if sha256(start.encode()).hexdigest() == project_hash:
                return str(start)
        endings = ["/" + one for one in re.findall(_RELATIVE_ARGUMENT, text)[:20]]
        named += [one.removesuffix(end) for end in endings for one in paths if one.endswith(end)]
        guess = guess or min(named, key=len, default="")
    return guess


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1 << 18)
    except OSError:
        return ""

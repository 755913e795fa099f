"""Gemini's files and tools. `interface.Agent` says what its functions return."""

import os
import re
from collections.abc import Iterable

from sessions_app.common import json_lines, tools
from sessions_app.common.agents.interface import Heading, KeptSession
from sessions_app.common.json_lines import Record
from sessions_app.common.side_files import SideFile

NAME = "Gemini"
HOME_VARIABLE = "GEMINI_CLI_HOME"  # it stands for `~`, not for `~/.gemini`
RESUME_COMMAND = "gemini --resume"
RESUMES_IN_ANY_FOLDER = False  # it lists only the sessions that began in the current one
OPEN_FILE_COMMAND = "gemini --session-file"

_EDITOR_SESSION_ID = "a2a-server"  # shared by every session that an editor's agent mode runs
_RENAMED_TOOLS = {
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
_MAX_SEARCHED = 1 << 18  # characters of a file, when looking for its project's folder


def home() -> str:
    return os.path.join(os.path.expanduser(os.environ.get(HOME_VARIABLE) or "~"), ".gemini")


def transcript_folders(home: str) -> list[str]:
    """The second folder is the one that Gemini uses inside the macOS sandbox."""
    return [os.path.join(home, "tmp"), os.path.join(os.path.dirname(home), ".cache", ".gemini", "tmp")]


def find_transcripts(home: str) -> list[str]:
    """Only each project's `chats` is searched, since tools' output and checkpoints lie beside it."""
    found = []
    for folder in filter(os.path.isdir, transcript_folders(home)):
        for project in os.listdir(folder):
            found += json_lines.find_transcripts(os.path.join(folder, project, "chats"))
    return found


def wrote(record: Record) -> bool:
    is_message = record.get("type") in ("user", "gemini") and "id" in record and "content" in record
    return is_message or "projectHash" in record or "$set" in record


def heading(records: Iterable[Record], path: str) -> Heading | None:
    header: Record = {}
    for record in records:
        if not header and "sessionId" in record:
            header = record
        if any(map(_is_conversation, messages_in(record))):
            break
    else:
        return None
    folder, name = os.path.split(path)
    session = tools.text_of(header, "sessionId") or name.partition(".")[0]
    if os.path.basename(os.path.dirname(folder)) == "chats":  # a subagent's file, in a folder named for its session
        folder, session = os.path.split(folder)
    elif session == _EDITOR_SESSION_ID:
        session += "-" + tools.text_of(header, "startTime")
    if not path:
        return Heading(session, "")
    cwd = _start_of_file(os.path.join(folder, "../.project_root")).strip()
    return Heading(session, cwd or _folder_with_hash(tools.text_of(header, "projectHash"), path))


def messages_in(record: Record) -> list[Record]:
    """Return the record itself if it is a message, else the messages that it lists."""
    if "type" in record:
        return [record]
    listed = (tools.part_of(record, "$set") or record).get("messages")
    return [message for message in listed if isinstance(message, dict)] if isinstance(listed, list) else []


def companions(path: str) -> list[str]:
    """Subagents lie in a folder named by the session's id. The first eight characters of it end the file's name."""
    folder, name = os.path.split(os.path.abspath(path))
    id_start = name.partition(".")[0][-8:]
    below = [os.path.join(folder, other) for other in os.listdir(folder) if other.startswith(id_start)]
    return [found for other in below for found in json_lines.find_transcripts(other)]


def side_files(path: str) -> list[SideFile]:
    return []


def calls(name: str, arguments: object, cwd: str = "") -> list[tools.Call]:
    given = dict(arguments) if isinstance(arguments, dict) else {}
    if name in ("read_file", "write_file", "replace"):
        given["file_path"] = tools.absolute(tools.text_of(given, "file_path", "absolute_path"), cwd)
    elif name == "run_shell_command" and (workdir := tools.text_of(given, "dir_path", "directory")):
        given = {key: value for key, value in given.items() if key not in ("dir_path", "directory")}
        given["workdir"] = tools.absolute(workdir, cwd)
    elif name == "write_todos" and isinstance(given.get("todos"), list):
        todos = [
            {"content": tools.text_of(todo, "description"), "status": tools.text_of(todo, "status")}
            for todo in given["todos"]
        ]
        return [(tools.TASK_LIST, {"todos": [todo for todo in todos if todo["status"] != "cancelled"]})]
    elif name in ("invoke_agent", "delegate_to_agent"):
        prompt = tools.text_of(given, "prompt", "objective", "request")
        return [(tools.SUBAGENT, {"description": tools.text_of(given, "agent_name"), "prompt": prompt})]
    elif name.startswith("mcp_") and not name.startswith("mcp__"):  # mcp_SERVER_tool
        name = name.replace("_", "__", 2)
    return [(_RENAMED_TOOLS.get(name, name), given)]


def transcript_name(session: KeptSession) -> str:
    return f"{session.sid}.jsonl"


def restore_folder(session: KeptSession) -> str:
    return "~/Downloads"


def unwrapped(result: str) -> str:
    """Return a tool's result without the tags that Gemini puts around it."""
    return result.replace("<untrusted_context>", "").replace("</untrusted_context>", "").strip()


def command_result(result: str) -> tuple[int, str]:
    """Return the exit code and the output in a shell call's `unwrapped` result."""
    printed = result.partition("\nOutput: ")[2] if result.startswith("Command: ") else result.removeprefix("Output: ")
    codes = re.findall(_EXIT_CODE, result)
    output = re.sub(_ABOUT_THE_RUN, "", printed).strip().removeprefix("(empty)")
    return (int(codes[-1]) if codes else 0), output


def _is_conversation(message: Record) -> bool:
    kind = message.get("type")
    return kind == "gemini" or (kind == "user" and "<session_context>" not in str(message.get("content"))[:40])


def _folder_with_hash(project_hash: str, path: str) -> str:
    """Return the folder of an older session, which recorded only the SHA-256 of the folder's path.

    The folder is nearly always the start of some path in the session, or in another session of the same project.
    If no hash fits, the result is a guess: the workspace that a session names, or what a relative path is relative to.
    """
    from hashlib import sha256  # slow to import, and no hook gets here

    guess = ""
    for transcript in (path, *json_lines.find_transcripts(os.path.dirname(path))[:20]):
        text = _start_of_file(transcript)
        if project_hash not in text:
            continue
        full_paths = sorted(set(re.findall(_ABSOLUTE_PATH, text)))
        workspaces: list[str] = re.findall(_WORKSPACE, text)
        ancestors: set[str] = {full.rsplit("/", depth)[0] for full in full_paths for depth in range(full.count("/"))}
        for folder in (*workspaces, *ancestors):
            if sha256(folder.encode()).hexdigest() == project_hash:
                return folder
        endings = ["/" + relative for relative in re.findall(_RELATIVE_ARGUMENT, text)[:20]]
        bases = [full.removesuffix(ending) for ending in endings for full in full_paths if full.endswith(ending)]
        guess = guess or min(workspaces + bases, key=len, default="")
    return guess


def _start_of_file(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(_MAX_SEARCHED)
    except OSError:
        return ""

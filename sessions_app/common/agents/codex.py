"""Codex's files and tools. `interface.Agent` says what its functions return."""

import os
import re
import shlex
from collections.abc import Iterable
from functools import lru_cache

from sessions_app.common import json_lines, pieces, tools
from sessions_app.common.agents.interface import Heading, KeptSession
from sessions_app.common.json_lines import Record
from sessions_app.common.side_files import SideFile, from_text

NAME = "Codex"
HOME_VARIABLE = "CODEX_HOME"
RESUME_COMMAND = "codex resume"
RESUMES_IN_ANY_FOLDER = True
OPEN_FILE_COMMAND = ""
THREAD_NAME = "thread-name"  # the side file that holds what the person calls a thread

# How the text starts that Codex itself writes in the user's role. Older formats have nothing else to tell it by.
MACHINE_TEXT = ("<environment_context>", "<user_instructions>", "<codex_delegation>", "# AGENTS.md instructions")

_RECORD_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_SHELL_TOOLS = ("Bash", "exec_command", "shell", "shell_command", "local_shell", "container.exec")
_RENAMED_TOOLS = {"request_user_input": tools.QUESTION, "web_search": tools.WEB_SEARCH}
_SHELLS = ("bash", "zsh", "sh", "dash", "fish", "pwsh", "powershell", "cmd")
_HOME_IN_PATH = r"(.*)/(?:archived_)?sessions/(?:.*/)?rollout-[^/]*"  # /home/dev/.codex/sessions/…/rollout-….jsonl
_CWD = r"(?:<cwd>|Current working directory: )([^<\n]+)"  # <cwd>/home/dev/shop</cwd>
_PATCH_IN_SHELL = r"\s*(?:cd ([^\s&]+) *&& *)?apply_?patch\b[^\n]*\s*\*\*\* Begin Patch"  # apply_patch <<'EOF' …
_PATCHED_FILE = r"(?m)^ *\*\*\* (Add|Update|Delete) File: *(.+)$"  # *** Update File: src/cart.py
# A scheduled run's prompt, or a heartbeat in a thread: "Automation: Triage\nAutomation ID: triage", "<heartbeat>…"
_SCHEDULED_PROMPT = r"\s*(?:Automation: .*\r?\nAutomation ID: |<heartbeat>)"
_HUNK_START = r"(?m)^@@.*$"  # @@ def total():


def home() -> str:
    return os.path.expanduser(os.environ.get(HOME_VARIABLE) or "~/.codex")


def transcript_folders(home: str) -> list[str]:
    return [os.path.join(home, "sessions"), os.path.join(home, "archived_sessions")]


def find_transcripts(home: str) -> list[str]:
    return [path for folder in transcript_folders(home) for path in json_lines.find_transcripts(folder)]


def wrote(record: Record) -> bool:
    has_envelope = "payload" in record and record.get("type") in _RECORD_TYPES
    return has_envelope or "record_type" in record or bool(header(record))


def header(record: Record) -> Record:
    """Return what a header record says about its file. Any other record gives an empty one."""
    if record.get("type") == "session_meta":
        return tools.part_of(record, "payload")
    # Until September 2025, records had no envelope.
    return record if "type" not in record and {"id", "timestamp", "instructions"} <= record.keys() else {}


def is_subagent(header: Record) -> bool:
    return "subagent" in tools.part_of(header, "source") or header.get("thread_source") == "subagent"


def is_scheduled(prompt: str) -> bool:
    """Return whether one of Codex's automations sent a prompt."""
    return bool(re.match(_SCHEDULED_PROMPT, prompt))


def cwd_in(text: str) -> str:
    """Return the folder that an `<environment_context>` message names, or "" for any other text."""
    found = re.search(_CWD, text) if text.startswith("<environment_context>") else None
    return found[1].strip() if found else ""


def heading(records: Iterable[Record], path: str) -> Heading | None:
    """A subagent's file belongs to the session that started it."""
    first_header: Record = {}
    cwd = ""
    has_conversation = False
    for record in records:
        first_header = first_header or header(record)
        item = tools.part_of(record, "payload") or record
        content = item.get("content")
        text = tools.text_of(content[0], "text") if content and isinstance(content, list) else ""
        cwd = cwd or tools.text_of(item, "cwd") or cwd_in(text)
        is_message = item.get("role") in ("user", "assistant") and not text.startswith(MACHINE_TEXT)
        has_conversation = has_conversation or is_message or item.get("type") == "user_message" or "call_id" in item
        if has_conversation and cwd:
            break
    if not has_conversation:
        return None
    session = _session_of(first_header, path) or _thread_id(path)
    return Heading(session, cwd, remote=tools.text_of(first_header.get("git"), "repository_url"))


def companions(path: str) -> list[str]:
    """Any transcript that was begun while this one was being written, or within an hour after, may be a subagent's."""
    # A thread's id starts with the millisecond at which it began, in hex.
    earliest = _thread_id(path)
    latest = f"{int(os.path.getmtime(path) + 3600) * 1000:012x}"
    begun_later = [other for other in _neighbours(path) if _thread_id(other) > earliest]
    return [other for other in begun_later if _thread_id(other).replace("-", "") < latest]


def side_files(path: str) -> list[SideFile]:
    """A thread's name is kept only in an index of all threads."""
    in_home = re.fullmatch(_HOME_IN_PATH, path)
    if not in_home:
        return []
    index = os.path.join(in_home[1], "session_index.jsonl")
    try:
        name = _thread_names(index, pieces.stamp(index)).get(_thread_id(path))
    except OSError:
        return []
    return [from_text(f"{index}#{_thread_id(path)}", THREAD_NAME, name)] if name else []


def calls(name: str, arguments: object, cwd: str = "") -> list[tools.Call]:
    """`arguments` may be a transcript's or a hook's. A patch gives one call for each file that it touches."""
    if arguments and not isinstance(arguments, dict):
        arguments = {"input": arguments}
    given = tools.part_of(arguments)
    workdir = tools.text_of(given, "workdir", "working_directory")
    cwd = tools.absolute(workdir, cwd) or cwd
    if name == "apply_patch":
        return _calls_in_patch(tools.text_of(given, "input", "command", "patch"), cwd) or [(name, given)]
    if name in _SHELL_TOOLS:
        line = shell_line(given.get("cmd") or given.get("command"))
        command = {"command": line, "workdir": cwd} if workdir else {"command": line}
        return _patch_in_shell_line(line, cwd) or [(tools.SHELL, command)]
    if name == "update_plan" and isinstance(steps := given.get("plan"), list):
        todos = [{"content": tools.text_of(step, "step"), "status": tools.text_of(step, "status")} for step in steps]
        return [(tools.TASK_LIST, {"todos": todos})]
    if name == "spawn_agent":
        description = tools.text_of(given, "task_name", "agent_type")
        return [(tools.SUBAGENT, {"description": description, "prompt": tools.text_of(given, "message")})]
    if name == "view_image":
        return [(tools.READ, {"file_path": tools.absolute(tools.text_of(given, "path"), cwd)})]
    return [(_RENAMED_TOOLS.get(name, name), given)]


def transcript_name(session: KeptSession) -> str:
    return f"rollout-{session.started_at:%Y-%m-%dT%H-%M-%S}-{session.sid}.jsonl"


def restore_folder(session: KeptSession) -> str:
    return f'"${{{HOME_VARIABLE}:-$HOME/.codex}}"/sessions/{session.started_at:%Y/%m/%d}'


def shell_line(command: object) -> str:
    """Return a command as one would type it: `["bash", "-lc", "ls -l"]` is `ls -l`."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    program = words[0].replace("\\", "/").rpartition("/")[2].removesuffix(".exe") if words else ""
    if program in _SHELLS and len(words) > 2 and words[-2] in ("-c", "-lc", "-Command", "/c"):
        return words[-1]
    if program in ("apply_patch", "applypatch"):
        return "\n".join(words)
    return shlex.join(words)


def hunks(diff: str) -> list[dict[str, str]]:
    """Return the old and the new text of each `@@` part of one file's diff."""
    found = []
    for hunk in re.split(_HUNK_START, diff):
        lines = hunk.split("\n")
        if any(line.startswith(("+", "-")) for line in lines):
            old = "\n".join(line[1:] for line in lines if line.startswith((" ", "-")))
            new = "\n".join(line[1:] for line in lines if line.startswith((" ", "+")))
            found.append({"old_string": old, "new_string": new})
    return found


def _patch_in_shell_line(line: str, cwd: str) -> list[tools.Call]:
    """Return the edits of a shell line that only applies a patch. Any other line has none."""
    start = re.match(_PATCH_IN_SHELL, line) if "*** Begin Patch" in line else None
    # The here-document's closing word is all that may follow the patch.
    if not start or "\n" in line.partition("*** End Patch")[2].strip():
        return []
    changed_to = (start[1] or "").strip("'\"")
    return _calls_in_patch(line[start.end() :], tools.absolute(changed_to, cwd) or cwd)


def _calls_in_patch(patch: str, cwd: str) -> list[tools.Call]:
    """Return a call for each file of a patch. Deleting a file, or moving it away, is an edit with no text."""
    parts = re.split(_PATCHED_FILE, patch.replace("\r\n", "\n").partition("\n*** End Patch")[0])
    found: list[tools.Call] = []
    for action, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = tools.absolute(name.strip(), cwd)
        edits = hunks(body)
        if body.startswith("\n*** Move to:"):
            found.append(tools.edit(path, []))
            path = tools.absolute(body.split("\n")[1].partition(":")[2].strip(), cwd)
        if action == "Add":
            found.append((tools.WRITE, {"file_path": path, "content": edits[0]["new_string"] if edits else ""}))
        else:
            found.append(tools.edit(path, edits))
    return found


def _session_of(first_header: Record, path: str) -> str:
    """Return the id of a file's own thread or, for a subagent, of the thread at the top of its chain."""
    thread = tools.text_of(first_header, "id")
    if not is_subagent(first_header):
        return thread
    top = tools.text_of(first_header, "session_id")
    if top and top != thread:
        return top
    # Older files name only the thread just above them, which may be a subagent too.
    spawn = tools.part_of(first_header, "source", "subagent", "thread_spawn")
    parent = tools.text_of(spawn, "parent_thread_id") or tools.text_of(first_header, "parent_thread_id")
    if spawn.get("depth", 1) != 1 and path and parent < _thread_id(path):
        for other in _neighbours(path):
            if _thread_id(other) == parent:
                return _session_of(header(json_lines.first_record(other)), other) or parent
    return parent or thread


@lru_cache(maxsize=1)
def _thread_names(index: str, stamp: str) -> dict[str, str]:
    """Return each thread's latest name, by its id. The index is read again only when its `stamp` changes."""
    with open(index, "rb") as file:
        return {tools.text_of(row, "id"): tools.text_of(row, "thread_name") for row in json_lines.records_of(file)}


def _neighbours(path: str) -> list[str]:
    """Return all transcripts of the Codex folder that `path` lies in."""
    home, is_in_home, _ = path.rpartition("/sessions/")
    return find_transcripts(home) if is_in_home else json_lines.find_transcripts(os.path.dirname(path))


def _thread_id(path: str) -> str:
    """Return the id that ends a name such as `rollout-2026-03-05T22-50-24-<id>.jsonl`."""
    return os.path.basename(path).partition(".jsonl")[0][-36:]

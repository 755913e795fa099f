"""Codex's files and tools."""

from __future__ import annotations

import os
import re

from sessions_app.common import tools, transcript_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from sessions_app.common.transcript_files import Record

NAME = "Codex"
RESUME = ("codex", "resume")

# What Codex itself writes in the user's role, in the formats that have nothing else to tell it by.
MACHINE_TEXT = ("<environment_context>", "<user_instructions>", "<codex_delegation>", "# AGENTS.md instructions")

_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_SHELL_TOOLS = ("Bash", "exec_command", "shell", "shell_command", "local_shell", "container.exec")
_SHELLS = ("bash", "zsh", "sh", "dash", "fish", "pwsh", "powershell", "cmd")
# The patterns are compiled when first used, which most hooks never do.
_CWD = r"(?:<cwd>|Current working directory: )([^<\n]+)"  # <cwd>/home/dev/shop</cwd>
_PATCH_IN_SHELL = r"\s*(?:cd ([^\s&]+) *&& *)?apply_?patch\b[^\n]*\s*\*\*\* Begin Patch"  # apply_patch <<'EOF' …
_PATCHED_FILE = r"(?m)^ *\*\*\* (Add|Update|Delete) File: *(.+)$"  # *** Update File: src/cart.py


def home() -> str:
    return os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")


def folders(home: str) -> list[str]:
    return [os.path.join(home, "sessions"), os.path.join(home, "archived_sessions")]


def find(home: str) -> list[str]:
    return [path for folder in folders(home) for path in transcript_files.find_transcripts(folder)]


def wrote(record: Record) -> bool:
    return ("payload" in record and record.get("type") in _TYPES) or "record_type" in record or bool(header(record))


def header(record: Record) -> Record:
    """What a record says about its file, if it is a header. Until September 2025 records had no envelope."""
    if record.get("type") == "session_meta":
        return tools.part_of(record, "payload")
    return record if "type" not in record and {"id", "timestamp", "instructions"} <= record.keys() else {}


def is_subagent(header: Record) -> bool:
    return "subagent" in tools.part_of(header, "source") or header.get("thread_source") == "subagent"


def cwd_in(text: str) -> str:
    """The directory that an `<environment_context>` message names."""
    found = re.search(_CWD, text) if text.startswith("<environment_context>") else None
    return found[1].strip() if found else ""


def describe(records: Iterable[Record], path: str) -> dict[str, str] | None:
    """Also the `remote`, which Codex records. A subagent's file belongs to the session that started it."""
    first: Record = {}
    cwd, conversation = "", False
    for record in records:
        first, item = first or header(record), tools.part_of(record, "payload") or record
        content = item.get("content")
        text = tools.text_of(content[0], "text") if content and isinstance(content, list) else ""
        cwd = cwd or tools.text_of(item, "cwd") or cwd_in(text)
        said = item.get("role") in ("user", "assistant") and not text.startswith(MACHINE_TEXT)
        conversation = conversation or said or item.get("type") == "user_message" or "call_id" in item
        if conversation and cwd:
            break
    session = _session_of(first, path) or _id_in(path)
    remote = tools.text_of(first.get("git"), "repository_url")
    return {"session": session, "cwd": cwd, "remote": remote} if conversation else None


def companions(path: str) -> list[str]:
    """The files begun while this one was being written, or within an hour after. Ids start with the millisecond."""
    first, last = _id_in(path), f"{int(os.path.getmtime(path) + 3600) * 1000:012x}"
    return [other for other in _neighbours(path) if first < _id_in(other) and _id_in(other).replace("-", "") < last]


def calls(name: str, arguments: object, cwd: str = "") -> list[tools.Call]:
    """`arguments` may be a transcript's or a hook's. A patch gives one call for each file that it touches."""
    given = arguments if isinstance(arguments, dict) else {"input": arguments} if arguments else {}
    workdir = tools.text_of(given, "workdir", "working_directory")
    cwd = tools.absolute(workdir, cwd) or cwd
    if name == "apply_patch":
        return _patch(tools.text_of(given, "input", "command", "patch"), cwd) or [(name, given)]
    if name in _SHELL_TOOLS:
        line = shell_line(given.get("cmd") or given.get("command"))
        if "*** Begin Patch" in line and (found := re.match(_PATCH_IN_SHELL, line)):
            edits = _patch(line[found.end() :], tools.absolute((found[1] or "").strip("'\""), cwd) or cwd)
            if edits and line.partition("*** End Patch")[2].strip().count("\n") == 0:  # no command follows it
                return edits
        return [(tools.SHELL, {"command": line} | ({"workdir": cwd} if workdir else {}))]
    if name == "update_plan" and isinstance(steps := given.get("plan"), list):
        todos = [{"content": tools.text_of(step, "step"), "status": tools.text_of(step, "status")} for step in steps]
        return [(tools.TASK_LIST, {"todos": todos})]
    if name == "spawn_agent":
        about = tools.text_of(given, "task_name", "agent_type")
        return [(tools.SUBAGENT, {"description": about, "prompt": tools.text_of(given, "message")})]
    if name == "view_image":
        return [(tools.READ, {"file_path": tools.absolute(tools.text_of(given, "path"), cwd)})]
    return [({"request_user_input": tools.QUESTION, "web_search": tools.WEB_SEARCH}.get(name, name), given)]


def shell_line(command: object) -> str:
    """A command as one would type it: `["bash", "-lc", "ls -l"]` is `ls -l`."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    program = words[0].replace("\\", "/").rpartition("/")[2].removesuffix(".exe") if words else ""
    if program in _SHELLS and len(words) > 2 and words[-2] in ("-c", "-lc", "-Command", "/c"):
        return words[-1]
    if program in ("apply_patch", "applypatch"):
        return "\n".join(words)
    import shlex

    return shlex.join(words)


def hunks(diff: str) -> list[dict[str, str]]:
    """The old and the new text of each `@@` part of one file's diff."""
    found = []
    for hunk in re.split(r"(?m)^@@.*$", diff):
        lines = hunk.split("\n")
        if any(line.startswith(("+", "-")) for line in lines):
            old, new = ("\n".join(line[1:] for line in lines if line.startswith((" ", sign))) for sign in "-+")
            found.append({"old_string": old, "new_string": new})
    return found


def _patch(patch: str, cwd: str) -> list[tools.Call]:
    """Deleting a file, or moving it away, is an edit of it with no text."""
    parts = re.split(_PATCHED_FILE, patch.replace("\r\n", "\n").partition("\n*** End Patch")[0])
    found: list[tools.Call] = []
    for action, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path, edits = tools.absolute(name.strip(), cwd), hunks(body)
        if body.startswith("\n*** Move to:"):
            found.append(tools.edit(path, []))
            path = tools.absolute(body.split("\n")[1].partition(":")[2].strip(), cwd)
        if action == "Add":
            found.append((tools.WRITE, {"file_path": path, "content": edits[0]["new_string"] if edits else ""}))
        else:
            found.append(tools.edit(path, edits))
    return found


def _session_of(first: Record, path: str) -> str:
    own, root = tools.text_of(first, "id"), tools.text_of(first, "session_id")
    if not is_subagent(first):
        return own
    if root and root != own:
        return root
    spawn = tools.part_of(first, "source", "subagent", "thread_spawn")
    parent = tools.text_of(spawn, "parent_thread_id") or tools.text_of(first, "parent_thread_id")
    if spawn.get("depth", 1) != 1 and path and parent < _id_in(path):  # older files name only the subagent above them
        for other in (other for other in _neighbours(path) if _id_in(other) == parent):
            with transcript_files.open_transcript(other) as file:
                return (
                    _session_of(header(next(transcript_files.records_in(transcript_files.lines_of(file)), {})), other)
                    or parent
                )
    return parent or own


def _neighbours(path: str) -> list[str]:
    """The transcripts of the Codex folder that this one lies in."""
    above, found, _ = path.rpartition("/sessions/")
    return find(above) if found else transcript_files.find_transcripts(os.path.dirname(path))


def _id_in(path: str) -> str:
    """The id that ends a name such as `rollout-2026-03-05T22-50-24-<id>.jsonl`."""
    return os.path.basename(path).partition(".jsonl")[0][-36:]

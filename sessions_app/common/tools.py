"""Toldonce's own names for tools and their arguments. Each agent's reader and hook adapter translates into them.

They are spelled as Claude Code spells them. Stored events and fitted weights depend on that spelling.
"""

import os
from typing import Any, Literal

Arguments = dict[str, Any]
Call = tuple[str, Arguments]  # a tool's name and arguments
# How a call ended. "unfinished" is refused, interrupted or timed out; "unreported" has no exit status.
Ending = Literal["succeeded", "failed", "unfinished", "background", "unreported"]

# Each tool's arguments stand beside it.
SHELL = "Bash"  # command; from some agents also workdir
MONITOR = "Monitor"  # command, which is left running
POWERSHELL = "PowerShell"  # command
READ = "Read"  # file_path
EDIT = "Edit"  # file_path, old_string, new_string
MULTI_EDIT = "MultiEdit"  # file_path, edits: [{old_string, new_string}]
WRITE = "Write"  # file_path, content
GREP = "Grep"  # pattern
GLOB = "Glob"  # pattern
WEB_SEARCH = "WebSearch"  # query
SUBAGENT = "Agent"  # description, prompt
QUESTION = "AskUserQuestion"  # questions: [{question}]; the event's detail has the `answers`
TASK_LIST = "TodoWrite"  # todos: [{content, status}]
TASK_CREATE = "TaskCreate"  # subject; its output has "#ID"
TASK_UPDATE = "TaskUpdate"  # taskId, status

OWN_PREFIX = "mcp__toldonce__"  # starts the name of each of our own MCP tools
APPROVAL_TOOLS = (OWN_PREFIX + "remember", OWN_PREFIX + "review_suggestions")  # the person is asked about each call
# Hooked so that only a person makes a rule: the approval tools, and those by which an agent sends itself a prompt.
CAPTURE_TOOLS = (*APPROVAL_TOOLS, "CronCreate", "ScheduleWakeup")

SHELL_TOOLS = (SHELL, MONITOR, POWERSHELL)
READ_TOOLS = (READ, "NotebookRead")
WRITE_TOOLS = (EDIT, MULTI_EDIT, WRITE, "NotebookEdit")
SEARCH_TOOLS = (GREP, GLOB)
SUBAGENT_TOOLS = (SUBAGENT, "Task")
TASK_TOOLS = (TASK_LIST, TASK_CREATE, TASK_UPDATE)


def command_of(name: str, arguments: Arguments) -> str:
    """Return the shell line that a call runs, or "" if it runs none."""
    return text_of(arguments, "command") if name in SHELL_TOOLS else ""


def file_of(arguments: Arguments) -> str:
    """Return the file that a call reads or changes, as the agent wrote it."""
    return text_of(arguments, "file_path", "notebook_path")


def edits_of(arguments: Arguments) -> list[tuple[str, str]]:
    """Return the old and the new text of each change that a write tool makes. A whole new file has no old text."""
    edits = arguments.get("edits")
    return [
        (text_of(edit, "old_string"), text_of(edit, "new_string", "content", "new_source"))
        for edit in (edits if isinstance(edits, list) else [arguments])
    ]


def edit(path: str, edits: list[dict[str, str]]) -> Call:
    """Return the call that makes these changes to one file."""
    if len(edits) == 1:
        return EDIT, {"file_path": path} | edits[0]
    return MULTI_EDIT, {"file_path": path, "edits": edits}


def absolute(path: str, cwd: str) -> str:
    """Return in full a path that an agent gave relative to `cwd`."""
    has_drive = path[1:2] == ":"  # C:\shop
    if not path or not cwd or path.startswith("~") or has_drive:
        return path
    return os.path.normpath(os.path.join(cwd, path))


def part_of(value: object, *names: str) -> Arguments:
    """Return the object at `value[a][b]…`, or an empty one if anything else is there."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def text_of(arguments: object, *names: str) -> str:
    """Return the first of the named arguments that holds text, or "" if none does."""
    values = map(arguments.get, names) if isinstance(arguments, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")

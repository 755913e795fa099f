"""Toldonce's own names for tools and their arguments. Each agent's reader and hook adapter translates into them.

They are spelled as Claude Code spells them, which is how events were first stored and the weights fitted.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Arguments = dict[str, Any]
    Call = tuple[str, Arguments]  # a tool's name and arguments

SHELL = "Bash"  # command; from some agents also workdir
MONITOR, POWERSHELL = "Monitor", "PowerShell"  # command; the first leaves it running
READ = "Read"  # file_path
EDIT = "Edit"  # file_path, old_string, new_string
MULTI_EDIT = "MultiEdit"  # file_path, edits: [{old_string, new_string}]
WRITE = "Write"  # file_path, content
GREP, GLOB = "Grep", "Glob"  # pattern
WEB_SEARCH = "WebSearch"  # query
SUBAGENT = "Agent"  # description, prompt
QUESTION = "AskUserQuestion"  # questions: [{question}]; the event's detail has the `answers`
TASK_LIST = "TodoWrite"  # todos: [{content, status}]
TASK_CREATE = "TaskCreate"  # subject; its output has "#ID"
TASK_UPDATE = "TaskUpdate"  # taskId, status
OWN_PREFIX = "mcp__toldonce__"  # of our own MCP tools
APPROVAL_TOOLS = (OWN_PREFIX + "remember", OWN_PREFIX + "review_suggestions")  # the person is asked about each call
# What is hooked so that only a person makes a rule: those, and the tools by which an agent sends itself a prompt.
CAPTURE_TOOLS = (*APPROVAL_TOOLS, "CronCreate", "ScheduleWakeup")

SHELL_TOOLS = (SHELL, MONITOR, POWERSHELL)
READ_TOOLS = (READ, "NotebookRead")
WRITE_TOOLS = (EDIT, MULTI_EDIT, WRITE, "NotebookEdit")
SEARCH_TOOLS = (GREP, GLOB)
SUBAGENT_TOOLS = (SUBAGENT, "Task")
TASK_TOOLS = (TASK_LIST, TASK_CREATE, TASK_UPDATE)


def command_of(name: str, arguments: Arguments) -> str:
    """The shell line that a call runs, if it runs one."""
    return text_of(arguments, "command") if name in SHELL_TOOLS else ""


def file_of(arguments: Arguments) -> str:
    """The file that a call reads or changes, as the agent wrote it."""
    return text_of(arguments, "file_path", "notebook_path")


def edits_of(arguments: Arguments) -> list[tuple[str, str]]:
    """The old and the new text of each change that a write tool makes. A whole new file has no old text."""
    edits = arguments.get("edits")
    return [
        (text_of(edit, "old_string"), text_of(edit, "new_string", "content", "new_source"))
        for edit in (edits if isinstance(edits, list) else [arguments])
    ]


def is_own_command(prompt: str) -> bool:
    """Whether what a person typed is one of our own commands, in an agent that records it like any prompt."""
    name = prompt.removeprefix("[")[1:].removeprefix("toldonce-")  # Codex's editor makes a link: "[$remember](…)"
    ours = ("remember ", "remember]", "learn-from-", "suggestions")
    return prompt.startswith(("/", "$", "[$")) and name.startswith(ours)


def edit(path: str, edits: list[dict[str, str]]) -> Call:
    """The call that makes these changes to one file."""
    if len(edits) == 1:
        return EDIT, {"file_path": path} | edits[0]
    return MULTI_EDIT, {"file_path": path, "edits": edits}


def absolute(path: str, cwd: str) -> str:
    """A path that an agent gave relative to `cwd`, in full."""
    if not path or not cwd or path.startswith("~") or path[1:2] == ":":
        return path
    return os.path.normpath(os.path.join(cwd, path))


def part_of(value: object, *names: str) -> Arguments:
    """The object that lies under these names, one inside the other; an empty one if there is none."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def text_of(arguments: object, *names: str) -> str:
    """The first of the arguments named that holds text."""
    values = map(arguments.get, names) if isinstance(arguments, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")

"""Toldonce's own names for tools and their arguments. Each agent's reader and hook adapter translates into them.

They are spelled as Claude Code spells them, which is how events were first stored and the weights fitted.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Arguments = dict[str, Any]

SHELL = "Bash"  # command
READ = "Read"  # file_path
EDIT = "Edit"  # file_path, old_string, new_string
MULTI_EDIT = "MultiEdit"  # file_path, edits: [{old_string, new_string}]
WRITE = "Write"  # file_path, content
GREP, GLOB = "Grep", "Glob"  # pattern
SUBAGENT = "Agent"  # description, prompt
QUESTION = "AskUserQuestion"  # questions: [{question}]; the event's detail has the `answers`
TASK_LIST = "TodoWrite"  # todos: [{content, status}]
TASK_CREATE = "TaskCreate"  # subject; its output has "#ID"
TASK_UPDATE = "TaskUpdate"  # taskId, status
OWN_PREFIX = "mcp__toldonce__"  # of our own MCP tools

SHELL_TOOLS = (SHELL,)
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


def text_of(arguments: object, *names: str) -> str:
    """The first of the arguments named that holds text."""
    values = map(arguments.get, names) if isinstance(arguments, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")

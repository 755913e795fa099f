"""What the hook adapters of Codex and Gemini share. Each has these names:

- `read_input(state, given)`, its hook's input as none, one or several in Claude Code's spelling
- `write_output(state, given, outputs)`, its hook's output, from those that Claude Code would be given
- `PROVIDER`, `command_name`, `instructions` and `own_memory`, as in `claude_hooks`
"""

from __future__ import annotations

import os

from sessions_app.common.agents import COMMAND_PREFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Json = dict[str, Any]

MAX_MESSAGES = 5  # about one call; a patch may trip a guard in each of many files
CANNOT_ASK = (
    "This session cannot ask the user, so the call did not run. Tell the user, who can do it themselves, "
    "rather than working around the guard."
)


def in_claude_spelling(given: Json, event: str, **fields: object) -> Json:
    """A hook's input as `event`, with what `claude_hooks.read_hook` adds."""
    usual = {"launched_in": given["cwd"], "scripted": False, "scheduled": []}
    return given | usual | {"hook_event_name": event, "transcript_path": given.get("transcript_path") or ""} | fields


def combined(outputs: list[Json], can_ask: bool) -> dict[str, str]:
    """The `context`, `notice`, `refusal`, `question` and `send_back` of several outputs. The strictest decides."""
    said: dict[str, list[str]] = {name: [] for name in ("context", "notice", "refusal", "question", "send_back")}
    for output in outputs:
        specific = output.get("hookSpecificOutput", {})
        said["context"].append(specific.get("additionalContext", ""))
        said["notice"].append(output.get("systemMessage", ""))
        said["send_back"].append(output.get("reason", ""))
        decision = "question" if specific.get("permissionDecision") == "ask" else "refusal"
        said[decision].append(specific.get("permissionDecisionReason", ""))
    answer = {name: "\n".join([*dict.fromkeys(filter(None, texts))][:MAX_MESSAGES]) for name, texts in said.items()}
    if answer["question"] and (answer["refusal"] or not can_ask):
        answer |= {"question": "", "refusal": answer["refusal"] or f"{answer['question']}\n{CANNOT_ASK}"}
    return answer


def installed_name(name: str, command_file: Callable[[str], str]) -> str | None:
    """What the user types for one of our commands. These agents have only `remember`."""
    if name != "remember":
        return None
    return COMMAND_PREFIX + name if os.path.isfile(command_file(COMMAND_PREFIX + name)) else name

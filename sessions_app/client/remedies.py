"""Each worktree's copy of the known pitfalls, so that a failed command is answered with no server."""

from __future__ import annotations

from sessions_app.client.state import State, file_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def save(state: State, root: str, pitfalls: list[dict[str, Any]]) -> None:
    """Each has its `memory` id, its `cause`, and the fenced `text` to give the model."""
    if state.load(name := _name(root)).get("pitfalls", []) != pitfalls:
        state.save(name, {"pitfalls": pitfalls})


def remedy_for(state: State, root: str, command: str, output: str) -> str:
    """What to tell the model of a command that failed with `output`; nothing unless it failed in a known way."""
    if not (pitfalls := state.load(_name(root)).get("pitfalls")):
        return ""
    from sessions_app.common.failure_causes import cause_of

    cause = cause_of(command, output)
    return next((pitfall["text"] for pitfall in pitfalls if pitfall["cause"] == cause), "")


def drop_memories(state: State, ids: list[int]) -> None:
    for name in state.names("remedies"):
        pitfalls = state.load(name).get("pitfalls", [])
        if any(pitfall["memory"] in ids for pitfall in pitfalls):
            state.save(name, {"pitfalls": [pitfall for pitfall in pitfalls if pitfall["memory"] not in ids]})


def _name(root: str) -> str:
    return f"remedies/{file_name(root)}"

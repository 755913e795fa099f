"""Each worktree's copy of the known pitfalls, so that a failed command is answered with no server."""

from sessions_app.client.protocol import Pitfall
from sessions_app.client.state import State


def save(state: State, root: str, pitfalls: list[Pitfall]) -> None:
    name = state.name_for("remedies", root)
    if _load(state, name) != pitfalls:
        state.save(name, {"pitfalls": pitfalls})


def remedy_for(state: State, root: str, command: str, output: str) -> str:
    """Returns what to tell the model about a command that failed with `output`, if it failed in a known way."""
    if not (pitfalls := _load(state, state.name_for("remedies", root))):
        return ""
    from sessions_app.common.failure_causes import cause_of  # too slow an import for every start and prompt

    cause = cause_of(command, output)
    return next((pitfall["text"] for pitfall in pitfalls if pitfall["cause"] == cause), "")


def memory_ids(state: State) -> set[int]:
    return {pitfall["memory"] for name in state.names("remedies") for pitfall in _load(state, name)}


def drop_memories(state: State, ids: set[int]) -> None:
    for name in state.names("remedies"):
        pitfalls = _load(state, name)
        if any(pitfall["memory"] in ids for pitfall in pitfalls):
            state.save(name, {"pitfalls": [pitfall for pitfall in pitfalls if pitfall["memory"] not in ids]})


def _load(state: State, name: str) -> list[Pitfall]:
    return list(state.load(name).get("pitfalls", []))

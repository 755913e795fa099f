"""Removing what the client's files hold of forgotten sessions and rules."""

from __future__ import annotations

from sessions_app.client import briefings
from sessions_app.client.state import State, file_name


def erase(state: State, sessions: set[str], transcripts: set[str], memories: set[int]) -> None:
    """Remove the sessions' and memories' traces. Every other guard stays on."""
    briefings.drop_all(state)
    state.remove("fault", *(f"cursors/{file_name(path)}" for path in transcripts))
    state.remove(*(f"{folder}/{file_name(session)}" for session in sessions for folder in ("progress", "told")))
    for name in state.names("progress"):
        progress = state.load(name)
        if memories & set(map(int, progress.get("guards", {}))):
            others = {memory: one for memory, one in progress["guards"].items() if int(memory) not in memories}
            state.save(name, progress | {"guards": others})
    for name in (*state.names("hits"), *state.names("queue"), *state.names("cleared")):
        record = state.load(name)
        if record.get("session") in sessions or record.get("memory") in memories or record.get("path") in transcripts:
            state.remove(name)
    for name in state.names("guards"):
        copy = state.load(name)
        kept = [guard for guard in copy.get("guards", []) if guard["memory"] not in memories]
        if kept != copy.get("guards", []):
            state.save(name, copy | {"guards": kept})

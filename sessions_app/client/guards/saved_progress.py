"""What the guards with requirements know of the work so far, kept in one small file for each worktree.

Each session has its own part of the file, since nobody knows what was changed by hand before the session began.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from sessions_app.client.state import State
from sessions_app.common.guards.judge import Progress

KEPT_DAYS = 14
MAX_SESSIONS = 50  # in one file; the one that has been idle longest goes first

BySession = dict[str, dict[int, Progress]]  # by session, then by the guard's memory


def load(state: State, folder: str) -> BySession:
    """Return what is known of a worktree. `folder` is that of a `GuardSet`."""
    sessions = state.load(_name(state, folder)).get("sessions", {})
    return {
        session: {int(memory): Progress(**fields) for memory, fields in by_memory.items()}
        for session, by_memory in sessions.items()
    }


@contextmanager
def changing(state: State, folder: str) -> Iterator[BySession]:
    """Yield what is known of a worktree, then save it. Other hooks wait meanwhile. Raises OSError if saving fails."""
    lock = os.open(state.folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        known = load(state, folder)
        before = _as_json(folder, known)
        yield known
        after = _as_json(folder, known)
        if after != before:
            _save(state, _name(state, folder), after)
    finally:
        os.close(lock)


def folders_of(state: State, session: str) -> list[str]:
    """Return the folders in which a session has edited, or has run a required command."""
    return [saved["folder"] for saved in state.load_all("progress").values() if session in saved.get("sessions", {})]


def forget(state: State, sessions: set[str], memories: set[int]) -> None:
    """Remove what is known of these sessions, and what the guards of these memories know."""
    for saved in state.load_all("progress").values() if sessions or memories else ():
        with changing(state, saved.get("folder", "")) as known:
            for session, by_memory in known.items():
                gone = by_memory.keys() if session in sessions else memories
                known[session] = {memory: one for memory, one in by_memory.items() if memory not in gone}


def _as_json(folder: str, known: BySession) -> str:
    """Return the text of a worktree's file, or "" if nothing is known."""
    sessions = {
        session: {memory: one._asdict() for memory, one in by_memory.items()}
        for session, by_memory in list(known.items())[-MAX_SESSIONS:]
        if by_memory
    }
    return json.dumps({"folder": folder, "sessions": sessions}) if sessions else ""


def _save(state: State, name: str, text: str) -> None:
    if not text:
        state.remove(name)
        return
    try:
        state.save_text(name, text)
    except OSError:
        state.remove(name)  # what it says has passed must not outlive an edit that could not be noted
        raise


def _name(state: State, folder: str) -> str:
    return state.name_for("progress", folder)

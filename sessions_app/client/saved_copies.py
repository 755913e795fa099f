"""Keeping this machine's copies of guards, remedies and briefings in step with the server's answers."""

import fcntl
import os
import shutil
from collections.abc import Callable

from sessions_app.client import briefings, old_files, protocol, remedies
from sessions_app.client.guards import saved_guards
from sessions_app.client.protocol import ProjectCopy, RefreshMark, RefreshReply, RefreshRequest, SavedGuard
from sessions_app.client.state import State
from sessions_app.common import repository

MAX_MEMORIES = 10_000  # in one refresh request
_MARK = "refreshed.json"


def save_project(state: State, root: str, copy: ProjectCopy) -> None:
    """Saves the guards and pitfalls that came with the answer to a hook or a command in the repository at `root`."""
    if "guards" in copy and copy.get("protocol") == protocol.VERSION:
        saved_guards.save(state, root, copy["guards"])
        remedies.save(state, root, copy["pitfalls"])


def refresh(state: State, ask_server: Callable[[RefreshRequest], RefreshReply]) -> None:
    """Brings the copies of every repository up to date, and erases what the server has forgotten."""
    with open(state.path("refresh.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # so that an earlier answer is never saved over a later one
        old_files.convert(state.folder)
        last: RefreshMark = state.load(_MARK)
        quoted = {*briefings.memory_ids(state), *remedies.memory_ids(state), *_guarded_memory_ids(state)}
        reply = ask_server(
            RefreshRequest(
                machine=state.machine(),
                memories=sorted(quoted)[-MAX_MEMORIES:],
                last_forgotten=last.get("last_forgotten", 0),
            )
        )
        withdrawn = set(reply["withdrawn"])
        _replace_guards(state, reply["guards"], withdrawn)
        briefings.drop_outdated(state, withdrawn, reply["checksums"])
        remedies.drop_memories(state, withdrawn)
        _drop_progress(state, withdrawn)
        # What an earlier release saved, or what was saved before the history was redacted again, may hold a secret.
        was_upgraded = os.path.isdir(state.path(old_files.OLD))
        was_redacted = bool(last) and last["redaction"] != reply["mark"]["redaction"]
        if reply["forgotten"] or was_upgraded or was_redacted:
            drop_texts(state)
        if reply["forgotten"]:
            _erase_forgotten(state, set(reply["forgotten"]), withdrawn)
        if last != reply["mark"]:
            state.save(_MARK, reply["mark"])


def drop_texts(state: State) -> None:
    """Removes every saved text for the model, and what is left of an earlier release's files."""
    state.remove(*state.names("briefings"), *state.names("remedies"), *state.names("held"))
    shutil.rmtree(state.path(old_files.OLD), ignore_errors=True)


def drop_all(state: State) -> None:
    """Removes every copy, guards included. It is for when this machine leaves its server."""
    drop_texts(state)
    state.remove(_MARK, *state.names("guards"))


def _guarded_memory_ids(state: State) -> set[int]:
    return {guard["memory"] for copy in state.load_all("guards").values() for guard in copy["guards"]}


def _replace_guards(state: State, by_address: dict[str, list[SavedGuard]], withdrawn: set[int]) -> None:
    for address, guards in by_address.items():
        # A folder's copy is also saved under its clone's stamp, which is read first.
        for key in {address, repository.clone_stamp(address) or address}:
            if guards or saved_guards.has_guards(state, key):
                saved_guards.replace(state, key, guards)
    for name in state.names("guards"):  # a forgotten project has no address any more
        copy = state.load(name)
        if not copy:  # it is damaged, and the server has just sent all that it could have held
            state.remove(name)
        elif any(guard["memory"] in withdrawn for guard in copy["guards"]):
            state.save(name, {"guards": [guard for guard in copy["guards"] if guard["memory"] not in withdrawn]})


def _drop_progress(state: State, memories: set[int]) -> None:
    """Removes what the guards of these memories know of each session, which names their required commands."""
    for name, progress in state.load_all("progress").items() if memories else ():
        kept = {memory: known for memory, known in progress["guards"].items() if int(memory) not in memories}
        if kept != progress["guards"]:
            state.save(name, progress | {"guards": kept})


def _erase_forgotten(state: State, sessions: set[str], memories: set[int]) -> None:
    """Removes the traces of forgotten sessions, and of the memories that went with them."""
    state.remove("fault")  # it may name a transcript
    state.remove(*(state.name_for(folder, session) for session in sessions for folder in ("progress", "told")))
    for name, record in (state.load_all("hits") | state.load_all("cleared")).items():
        if record["session"] in sessions or record.get("memory") in memories:
            state.remove(name)
    for name, entry in state.load_all("queue").items():
        if any(session in os.path.basename(entry["path"]) for session in sessions):
            state.remove(name)

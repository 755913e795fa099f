"""Keeping this machine's copies of guards, rules, remedies and briefings in step with the server's answers."""

import os
import shutil
from collections.abc import Callable

from sessions_app.client import briefings, ignoring, old_files, project_lists, protocol, remedies
from sessions_app.client.guards import saved_progress
from sessions_app.client.guards.saved_guards import WRAPPERS
from sessions_app.client.protocol import ProjectCopy, RefreshMark, RefreshReply, RefreshRequest
from sessions_app.client.state import State
from sessions_app.common.locks import wait_for_lock

MAX_MEMORIES = 10_000  # in one refresh request
_MARK = "refreshed.json"


def save_project(state: State, root: str, copy: ProjectCopy) -> None:
    """Saves the guards, rules and pitfalls that came with the answer to a hook or a command in the worktree `root`."""
    if "guards" not in copy or copy.get("protocol") != protocol.VERSION:
        return
    for kind in project_lists.KINDS:
        project_lists.save(state, kind, root, copy[kind], copy["subfolder"])
    _save_wrappers(state, copy["wrappers"])
    if not copy["subfolder"]:
        remedies.save(state, root, copy["pitfalls"])


def refresh(state: State, ask_server: Callable[[RefreshRequest], RefreshReply]) -> None:
    """Brings the copies of every repository up to date, and erases what the server has forgotten."""
    with wait_for_lock(state.path("refresh.lock")):  # so that an earlier answer is never saved over a later one
        old_files.convert(state.folder)
        last: RefreshMark = state.load(_MARK)
        quoted = {*briefings.memory_ids(state), *remedies.memory_ids(state)}
        for kind in project_lists.KINDS:
            quoted |= project_lists.memory_ids(state, kind)
        reply = ask_server(
            RefreshRequest(
                machine=state.machine(),
                memories=sorted(quoted)[-MAX_MEMORIES:],
                last_forgotten=last.get("last_forgotten", 0),
            )
        )
        ignoring.copy_projects(state, reply["projects"])
        withdrawn = set(reply["withdrawn"])
        for kind in project_lists.KINDS:
            project_lists.refresh(state, kind, reply[kind], withdrawn)
        _save_wrappers(state, reply["wrappers"])
        briefings.drop_memories(state, withdrawn)
        remedies.drop_memories(state, withdrawn)
        saved_progress.forget(state, set(reply["forgotten"]), withdrawn)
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
    """Removes the saved texts that were learned from sessions, and what is left of an earlier release's files."""
    state.remove(*state.names("briefings"), *state.names("remedies"), *state.names("held"))
    shutil.rmtree(state.path(old_files.OLD), ignore_errors=True)


def drop_all(state: State) -> None:
    """Removes every copy, guards included. It is for when this machine leaves its server."""
    drop_texts(state)
    state.remove(_MARK, WRAPPERS, *state.names("guards"), *state.names("rules"), *state.names("progress"))
    state.remove(*state.names("receipts"))  # their ids mean other memories to another server


def _save_wrappers(state: State, wrappers: list[str]) -> None:
    if wrappers != state.load(WRAPPERS).get("wrappers", []):
        state.save(WRAPPERS, {"wrappers": wrappers})


def _erase_forgotten(state: State, sessions: set[str], memories: set[int]) -> None:
    """Removes the traces of forgotten sessions, and of the memories that went with them."""
    state.remove("fault")  # it may name a transcript
    state.remove(*(state.name_for(folder, session) for session in sessions for folder in ("sent_back", "told")))
    for name, record in (state.load_all("hits") | state.load_all("receipts") | state.load_all("cleared")).items():
        if record["session"] in sessions or record.get("memory") in memories:
            state.remove(name)
    for name, entry in state.load_all("queue").items():
        if any(session in os.path.basename(entry["path"]) for session in sessions):
            state.remove(name)

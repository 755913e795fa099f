"""Bringing all of this machine's copies up to date at once, and erasing what the server has forgotten."""

import os
from collections.abc import Callable

from sessions_app.client import briefings, ignoring, old_files, project_lists, saved_copies
from sessions_app.client.guards import saved_progress
from sessions_app.client.protocol import MAX_MEMORIES, RefreshMark, RefreshReply, RefreshRequest
from sessions_app.client.server import SERVER_IS_OLDER, Refused, Server, Unavailable
from sessions_app.client.state import State
from sessions_app.common.locks import wait_for_lock

REFRESH_SECONDS = 10  # short, since a command may be waiting to refresh next


def from_server(state: State, server: Server) -> None:
    def ask(request: RefreshRequest) -> RefreshReply:
        try:
            reply: RefreshReply = server.post("refresh", request, REFRESH_SECONDS)
        except Refused as error:
            if error.status == 404:  # it would also lose its place in a redacted file, so the queue waits
                raise Unavailable(SERVER_IS_OLDER) from None
            raise
        return reply

    refresh(state, ask)


def refresh(state: State, ask_server: Callable[[RefreshRequest], RefreshReply]) -> None:
    """Brings the copies of every repository up to date, and erases what the server has forgotten."""
    with wait_for_lock(state.path("refresh.lock")):  # so that an earlier answer is never saved over a later one
        old_files.convert(state.folder)
        last: RefreshMark = state.load(saved_copies.REFRESH_MARK)
        quoted = briefings.memory_ids(state)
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
        project_lists.refresh(state, "guards", reply["guards"])
        project_lists.refresh(state, "rules", reply["rules"])
        saved_copies.save_wrappers(state, reply["wrappers"])
        briefings.drop_memories(state, withdrawn)
        project_lists.drop_memories(state, withdrawn)
        saved_progress.forget(state, set(reply["forgotten"]), withdrawn)
        # What an earlier release saved, or what was saved before the history was redacted again, may hold a secret.
        was_upgraded = os.path.isdir(state.path(old_files.OLD))
        was_redacted = bool(last) and last["redaction"] != reply["mark"]["redaction"]
        if reply["forgotten"] or was_upgraded or was_redacted:
            saved_copies.drop_texts(state)
        if reply["forgotten"]:
            _erase_forgotten(state, set(reply["forgotten"]), withdrawn)
        if last != reply["mark"]:
            state.save(saved_copies.REFRESH_MARK, reply["mark"])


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

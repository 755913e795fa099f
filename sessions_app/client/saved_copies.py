"""Keeping this machine's copies of guards, rules, remedies and briefings in step with the server's answers."""

from sessions_app.client import old_files, project_lists, protocol
from sessions_app.client.project_lists import WRAPPERS
from sessions_app.client.protocol import ProjectCopy
from sessions_app.client.state import State

REFRESH_MARK = "refreshed.json"


def save_project(state: State, root: str, copy: ProjectCopy) -> None:
    """Saves the guards, rules and pitfalls that came with the answer to a hook or a command in the worktree `root`."""
    if "guards" not in copy or copy.get("protocol") != protocol.VERSION:
        return
    project_lists.save(state, "guards", root, copy["guards"], copy["subfolder"])
    project_lists.save(state, "rules", root, copy["rules"], copy["subfolder"])
    save_wrappers(state, copy["wrappers"])
    if not copy["subfolder"]:
        project_lists.replace(state, "remedies", root, copy["pitfalls"])


def drop_texts(state: State) -> None:
    """Removes the saved texts that were learned from sessions, and what is left of an earlier release's files."""
    import shutil  # slow to import, and a hook gets here only once its token is revoked

    state.remove(*state.names("briefings"), *state.names("remedies"), *state.names("held"))
    shutil.rmtree(state.path(old_files.OLD), ignore_errors=True)


def drop_all(state: State) -> None:
    """Removes every copy, guards included. It is for when this machine leaves its server."""
    drop_texts(state)
    state.remove(REFRESH_MARK, WRAPPERS, *state.names("guards"), *state.names("rules"), *state.names("progress"))
    state.remove(*state.names("receipts"))  # their ids mean other memories to another server


def save_wrappers(state: State, wrappers: list[str]) -> None:
    if wrappers != state.load(WRAPPERS).get("wrappers", []):
        state.save(WRAPPERS, {"wrappers": wrappers})

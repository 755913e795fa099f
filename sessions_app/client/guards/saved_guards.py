"""This machine's copy of the guards that are on, so that enforcing them needs no server."""

import os
from typing import Any

from sessions_app.client.state import State
from sessions_app.common import repository
from sessions_app.common.guards.record import GuardRecord


def save(state: State, root: str, guards: list[dict[str, Any]]) -> None:
    """Replace the copy of the guards for everywhere, and that of the repository at `root` if one is given.

    Each guard is as `GuardRecord.to_json` gives it.
    """
    replace(state, "", [guard for guard in guards if guard["everywhere"]])
    for key in repository.copy_keys(repository.resolve(root)) if root else []:
        replace(state, key, [guard for guard in guards if not guard["everywhere"]])


def replace(state: State, key: str, guards: list[dict[str, Any]]) -> None:
    """Replace one copy. `key` is one of a repository's `copy_keys`, or empty for everywhere."""
    if state.load(_name(state, key)) != {"guards": guards}:
        state.save(_name(state, key), {"guards": guards})


def has_guards(state: State, key: str) -> bool:
    return bool(state.load(_name(state, key)).get("guards"))


def guards_at(state: State, folder: str) -> list[tuple[GuardRecord, str]]:
    """Return the guards that apply in `folder`, each with the root that its paths are relative to."""
    root, of_project = _project_copy(state, folder)
    everywhere = state.load(_name(state, "")).get("guards", [])
    guards = [(GuardRecord.from_json(saved), root) for saved in of_project + everywhere]
    if superproject := _superproject(root):
        guards += guards_at(state, superproject)
    return guards


def _project_copy(state: State, folder: str) -> tuple[str, list[dict[str, Any]]]:
    """Return the root of the project that holds `folder`, and the guards saved for that project."""
    place = repository.resolve(folder)
    for key in repository.copy_keys(place):
        if copy := state.load(_name(state, key)):
            return place["root"], copy.get("guards", [])
    if not repository.find_root(folder):  # outside git, the project is the nearest folder that a session began in
        while folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
            if copy := state.load(_name(state, folder)):
                return folder, copy.get("guards", [])
    return place["root"], []


def _superproject(root: str) -> str:
    """Return the top of the repository that has `root` as a submodule, or "" if none has."""
    outer = repository.find_root(os.path.dirname(root))
    if not outer or outer == root:
        return ""
    try:
        with open(os.path.join(outer, ".gitmodules"), encoding="utf-8", errors="replace") as file:
            paths = [line.partition("=")[2].strip().strip('"') for line in file if line.strip().startswith("path")]
    except OSError:
        return ""
    return outer if os.path.relpath(root, outer) in paths else ""


def _name(state: State, key: str) -> str:
    return state.name_for("guards", key)

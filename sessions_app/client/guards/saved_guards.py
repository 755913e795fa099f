"""This machine's copy of the guards that are on, so that enforcing them needs no server."""

from __future__ import annotations

import os

from sessions_app.client.state import State
from sessions_app.common import repository

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]

_LISTS = ("commands", "paths", "contents", "containing", "unless", "on_branch", "require", "advised_writers")


def save(state: State, root: str, guards: list[Record]) -> None:
    """Replace the copy for the repository at `root`, if one is given, and that of the guards for everywhere."""
    replace(state, "", [guard for guard in guards if guard["everywhere"]])
    for key in repository.copy_keys(repository.resolve(root)) if root else []:
        replace(state, key, [guard for guard in guards if not guard["everywhere"]])


def replace(state: State, key: str, guards: list[Record]) -> None:
    """Replace one copy. `key` is one of a repository's `copy_keys`, or empty for everywhere."""
    if state.load(_name(state, key)) != {"guards": guards}:
        state.save(_name(state, key), {"guards": guards})


def has_guards(state: State, key: str) -> bool:
    return bool(state.load(_name(state, key)).get("guards"))


def guards_at(state: State, folder: str) -> list[tuple[Record, str]]:
    """The guards that apply in `folder`, each with the root that its paths are relative to."""
    place = repository.resolve(folder)
    copies = (state.load(_name(state, key)) for key in repository.copy_keys(place))
    root, copy = place["root"], next(filter(None, copies), {})
    if not copy and not repository.find_root(folder):  # outside git, the nearest folder that a session began in
        while not copy and (above := os.path.dirname(folder)) != folder:
            folder, copy = above, state.load(_name(state, above))
        root = folder if copy else root
    guards = copy.get("guards", []) + state.load(_name(state, "")).get("guards", [])
    outer = _superproject(root)
    return [(_whole(guard), root) for guard in guards] + (guards_at(state, outer) if outer else [])


def _superproject(root: str) -> str:
    """The top of the repository that has `root` as a submodule, or nothing."""
    if not (outer := repository.find_root(os.path.dirname(root))) or outer == root:
        return ""
    try:
        with open(os.path.join(outer, ".gitmodules"), encoding="utf-8", errors="replace") as file:
            paths = [line.partition("=")[2].strip().strip('"') for line in file if line.strip().startswith("path")]
    except OSError:
        return ""
    return outer if os.path.relpath(root, outer) in paths else ""


def _whole(guard: Record) -> Record:
    """Release 1.0.0 wrote one `kind` and `pattern`. Such a guard looks into no runner, as its rule may advise one."""
    if "kind" not in guard:
        return guard
    from sessions_app.common.shell.runners import RUNNERS

    return dict.fromkeys(_LISTS, ()) | guard | {guard["kind"] + "s": [guard["pattern"]], "advised": RUNNERS}


def _name(state: State, key: str) -> str:
    return state.name_for("guards", key)

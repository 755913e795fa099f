"""This machine's copies of each project's guards and rules, which all the project's worktrees share.

A list is saved under each of its project's `keys`, and the list for everywhere under "". Each item names its `memory`,
and says whether it is for `everywhere`.
"""

import os
from typing import Any, Literal

from sessions_app.client.state import State
from sessions_app.common import repository

Kind = Literal["guards", "rules"]
Item = dict[str, Any]
KINDS: tuple[Kind, ...] = ("guards", "rules")
WRAPPERS = "wrappers.json"  # the file with the wrappers that the person has added


def keys(root: str, subfolder: str = "") -> list[str]:
    """Returns a project's keys. One that is mapped to only a `subfolder` must not replace its repository's lists."""
    if subfolder:
        return [subfolder]
    return repository.copy_keys(repository.resolve(root)) if root else []


def folders_above(folder: str, top: str) -> list[str]:
    """Returns `folder` and its parents, the nearest first, up to but without `top`. Each may be a key."""
    found = []
    while folder not in (top, os.path.dirname(folder)):
        found.append(folder)
        folder = os.path.dirname(folder)
    return found


def load(state: State, kind: Kind, key: str) -> list[Item] | None:
    """Returns the list that is saved under a key, or None if there is none."""
    items: list[Item] | None = state.load(state.name_for(kind, key)).get(kind)
    return items


def save(state: State, kind: Kind, root: str, items: list[Item], subfolder: str = "") -> None:
    """Replaces the list for everywhere, and that of the project at `root` if one is given."""
    _replace(state, kind, "", [item for item in items if item["everywhere"]])
    for key in keys(root, subfolder):
        _replace(state, kind, key, [item for item in items if not item["everywhere"]])


def refresh(state: State, kind: Kind, by_address: dict[str, list[Item]], withdrawn: set[int]) -> None:
    """Replaces the list of each remote and folder, and takes the `withdrawn` memories out of any other list."""
    for address, items in by_address.items():
        # A folder's list is also saved under its clone's stamp, which is read first.
        for key in {address, repository.clone_stamp(address) or address}:
            if items or not key or load(state, kind, key):
                _replace(state, kind, key, items)
    for name in state.names(kind):  # a forgotten project has no address any more
        saved = state.load(name)
        if not saved:  # it is damaged, and the server has just sent all that it could have held
            state.remove(name)
        elif any(item["memory"] in withdrawn for item in saved[kind]):
            state.save(name, {kind: [item for item in saved[kind] if item["memory"] not in withdrawn]})


def memory_ids(state: State, kind: Kind) -> set[int]:
    return {item["memory"] for saved in state.load_all(kind).values() for item in saved[kind]}


def _replace(state: State, kind: Kind, key: str, items: list[Item]) -> None:
    if load(state, kind, key) != items:
        state.save(state.name_for(kind, key), {kind: items})

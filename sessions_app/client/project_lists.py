"""This machine's copies of each project's guards, rules and remedies. Each item of a list names its `memory`.

All of a project's worktrees share its guards and rules: a list is saved under each of the project's `keys`, and the
items that are for `everywhere` under "". Remedies are saved under the root of the worktree that asked for them.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from sessions_app.client.state import State
from sessions_app.common import repository

Kind = Literal["guards", "rules", "remedies"]
Item = dict[str, Any]
# Each kind's folder, and the name of the list in its files.
KINDS: dict[Kind, str] = {"guards": "guards", "rules": "rules", "remedies": "pitfalls"}
WRAPPERS = "wrappers.json"  # the file with the wrappers that the person has added


def keys(root: str, subfolder: str = "") -> list[str]:
    """Returns a project's keys, the most reliable first. One still holds if the repository moves or changes its remote.

    A project that is mapped to only a `subfolder` must not replace its repository's lists.
    """
    if subfolder:
        return [subfolder]
    if not root:
        return []
    place = repository.resolve(root)
    return [key for key in (place["remote"], repository.clone_stamp(place["main"]), place["main"]) if key]


def folders_above(folder: str, top: str) -> list[str]:
    """Returns `folder` and its parents, the nearest first, up to but without `top`. Each may be a key."""
    found = []
    while folder not in (top, os.path.dirname(folder)):
        found.append(folder)
        folder = os.path.dirname(folder)
    return found


def load(state: State, kind: Kind, key: str) -> list[Item] | None:
    """Returns the list that is saved under a key, or None if there is none."""
    items: list[Item] | None = state.load(state.name_for(kind, key)).get(KINDS[kind])
    return items


def save(state: State, kind: Kind, root: str, items: list[Item], subfolder: str = "") -> None:
    """Replaces the list for everywhere, and that of the project at `root` if one is given."""
    replace(state, kind, "", [item for item in items if item["everywhere"]])
    for key in keys(root, subfolder):
        replace(state, kind, key, [item for item in items if not item["everywhere"]])


def refresh(state: State, kind: Kind, by_address: dict[str, list[Item]]) -> None:
    """Replaces the list of each remote and folder."""
    for address, items in by_address.items():
        # A folder's list is also saved under its clone's stamp, which is read first.
        for key in {address, repository.clone_stamp(address) or address}:
            if items or not key or load(state, kind, key):
                replace(state, kind, key, items)


def replace(state: State, kind: Kind, key: str, items: Sequence[Mapping[str, object]]) -> None:
    if load(state, kind, key) != items:
        state.save(state.name_for(kind, key), {KINDS[kind]: items})


def memory_ids(state: State, kind: Kind) -> set[int]:
    return {item["memory"] for saved in state.load_all(kind).values() for item in saved.get(KINDS[kind], ())}


def drop_memories(state: State, withdrawn: set[int]) -> None:
    """Takes memories out of every list, as a refresh cannot replace that of a forgotten project. Damaged lists go."""
    for kind, field in KINDS.items():
        for name in state.names(kind):
            items = state.load(name).get(field)
            if items is None:
                state.remove(name)
            elif any(item["memory"] in withdrawn for item in items):
                state.save(name, {field: [item for item in items if item["memory"] not in withdrawn]})

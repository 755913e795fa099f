"""Which of the guards that this machine has saved apply in a folder."""

import os
from typing import NamedTuple

from sessions_app.client import project_lists
from sessions_app.client.project_lists import WRAPPERS, folders_above
from sessions_app.client.state import State
from sessions_app.common import repository
from sessions_app.common.guards.record import GuardRecord


class GuardSet(NamedTuple):
    """The guards that act in one folder and below it."""

    folder: str  # `root`, or a subfolder that is mapped to a project of its own
    root: str  # the top of the worktree, to which the guards' paths are relative
    guards: list[GuardRecord]


class SavedGuards:
    """Finds the guards that apply in a folder. It reads each copy only once, however many folders a call touches."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.wrappers: list[str] = state.load(WRAPPERS).get("wrappers", [])
        self._copies: dict[str, list[GuardRecord] | None] = {}
        self._sets: dict[str, list[GuardSet]] = {}
        self.found_damage = False  # whether a copy was there, but could not be read

    def sets_at(self, folder: str) -> list[GuardSet]:
        """Return the sets that apply in `folder`, the innermost first."""
        if folder not in self._sets:
            self._sets[folder] = self._find_sets(folder)
        return self._sets[folder]

    def sets_in(self, folders: list[str]) -> list[GuardSet]:
        """Return each set that applies in any of the folders, once."""
        return list({found.folder: found for folder in folders for found in self.sets_at(folder)}.values())

    def is_repeated_above(self, guard: GuardRecord, found: GuardSet) -> bool:
        """Return whether a guard is a submodule's copy of one for everywhere, which the outer repository has too."""
        return guard.everywhere and self.roots_at(found.root)[-1] != found.root

    def roots_at(self, folder: str) -> list[str]:
        return [found.root for found in self.sets_at(folder)]

    def _find_sets(self, folder: str) -> list[GuardSet]:
        everywhere = self._copy("") or []
        root = repository.find_root(folder)
        if not root:  # outside git, the project is the nearest folder that a session began in
            root = next((one for one in folders_above(folder, "/") if self._copy(one) is not None), folder)
            return [GuardSet(root, root, (self._copy(root) or []) + everywhere)]
        if folder != root:
            mapped = [GuardSet(one, root, guards) for one in folders_above(folder, root) if (guards := self._copy(one))]
            return mapped + self.sets_at(root)
        copies = map(self._copy, project_lists.keys(root))
        own = GuardSet(root, root, next((copy for copy in copies if copy is not None), []) + everywhere)
        superproject = _superproject(root)
        return [own, *self.sets_at(superproject)] if superproject else [own]

    def _copy(self, key: str) -> list[GuardRecord] | None:
        """Return the guards that are saved under a key, or None if there is no such copy."""
        if key not in self._copies:
            saved = project_lists.load(self._state, "guards", key)
            self._copies[key] = None if saved is None else list(map(GuardRecord.from_json, saved))
            self.found_damage |= saved is None and os.path.exists(self._state.path(self._state.name_for("guards", key)))
        return self._copies[key]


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

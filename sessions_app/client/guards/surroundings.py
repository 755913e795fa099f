"""What this machine's files tell about the place where a call is being made."""

import os
from contextlib import suppress

from sessions_app.client.guards.saved_guards import SavedGuards
from sessions_app.common import repository
from sessions_app.common.shell.folders import Surroundings

MAX_EXPANDED = 2000  # files for one wildcard, so that `rm *` in a huge folder leaves time to judge the commands
MAX_FILE_BYTES = 1 << 20  # of a larger file, only the edited parts are judged
GIT_SECONDS = 5  # the hook's own deadline comes first


class LiveSurroundings(Surroundings):
    def __init__(self, cwd: str, guards: SavedGuards) -> None:
        super().__init__(cwd, wrappers=guards.wrappers)
        self.guards = guards
        self.left_files_out = False  # whether a wildcard stood for more than `MAX_EXPANDED` files

    def worktree(self, folder: str) -> str:
        return repository.find_root(folder) or folder

    def belongs_to(self, root: str, folder: str) -> bool:
        return root in self.guards.roots_at(folder)

    def branch_at(self, folder: str) -> str:
        return repository.resolve(self.worktree(folder))["branch"]

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def is_file(self, path: str) -> bool:
        return os.path.exists(path)

    def is_plain_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def real_path(self, path: str) -> str:
        return os.path.realpath(path) if os.path.isabs(path) and "\0" not in path else path

    def git_ignored(self, paths: list[str]) -> set[str]:
        from sessions_app.client import git  # too slow an import for every tool call

        by_root: dict[str, list[str]] = {}
        for path in paths:
            # What has been removed may have been a folder, and only a folder matches a pattern such as `build/`.
            spellings = [path] if os.path.lexists(path) else [path, f"{path}/"]
            by_root.setdefault(repository.find_root(os.path.dirname(path)), []).extend(spellings)
        ignored = []
        for root, inside in by_root.items():
            if root:
                ignored += git.run(root, ("-c", "core.quotePath=false", "check-ignore", "--", *inside), GIT_SECONDS)
        return {path.removesuffix("/") for path in ignored}

    def text_in(self, path: str) -> str:
        if os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE_BYTES:
            with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read()
        return ""

    def expand(self, path: str) -> list[str]:
        import glob  # few calls need it

        paths = glob.glob(path)
        self.left_files_out |= len(paths) > MAX_EXPANDED
        return paths[:MAX_EXPANDED]

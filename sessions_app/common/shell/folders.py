"""Where each command of a line runs, and what is known of the files there."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from sessions_app.common.shell.syntax import Command
from sessions_app.common.shell.words import program, split_options

_KNOWN_PREFIXES = {"~": "~", "$HOME": "~", "${HOME}": "~", "$PWD": ".", "$(pwd)": "."}
_UNKNOWN_PREFIXES = ("$", "`", ">(", "{}")  # a variable, a substitution, or the placeholder of `find` and `xargs`


class Surroundings:
    """Where a call was made, as its transcript tells. This never looks at the disk; the hook's subclass does."""

    def __init__(self, cwd: str, root: str = "", branch: str = "", wrappers: Sequence[str] = ()) -> None:
        self.cwd = cwd
        self.root = root
        self.branch = branch
        self.wrappers = wrappers  # those that the person has added, as `wrapped_commands` takes them

    def worktree(self, folder: str) -> str:
        """Return the top of the worktree that holds `folder`, or `folder` itself if none is known."""
        return self.root if f"{folder}/".startswith(f"{self.root}/") else folder

    def branch_at(self, folder: str) -> str:
        """Return the branch that is checked out in `folder`, or "" if it is not known."""
        return self.branch if self.worktree(folder) == self.root else ""

    def is_folder(self, path: str) -> bool:
        return False

    def is_file(self, path: str) -> bool:
        """Return whether the operand of `git checkout` is a file rather than a branch. This goes by its extension."""
        return os.path.splitext(path)[1][1:].isalpha()

    def is_plain_file(self, path: str) -> bool:
        """Return whether a path is known to be a file, and so no folder."""
        return False

    def real_path(self, path: str) -> str:
        """Return a path with its links followed."""
        return path

    def belongs_to(self, root: str, folder: str) -> bool:
        """Return whether the guards of the worktree `root` act in `folder`. A transcript cannot rule that out."""
        return True

    def git_ignored(self, paths: list[str]) -> set[str]:
        """Return those of the paths that git is known to ignore."""
        return set()

    def text_in(self, path: str) -> str:
        """Return what a file holds before the call, or "" if that is not known."""
        return ""

    def expand(self, path: str) -> list[str]:
        """Return the paths that a path with wildcards stands for, if they are known."""
        return []


class WorkingFolder(NamedTuple):
    """The folder that a command runs in. Its methods take paths as the command gives them."""

    path: str
    around: Surroundings

    def has_folder(self, word: str) -> bool:
        return self.around.is_folder(absolute_path(word, self.path))

    def expand(self, words: list[str]) -> list[str]:
        """Return the words, with each that has wildcards replaced by the paths that it stands for."""
        expanded = []
        for word in words:
            paths = self.around.expand(absolute_path(word, self.path)) if "*" in word or "?" in word else []
            expanded += paths or [word]
        return expanded


class FolderTracker:
    """Follows `cd` through the commands of one line. A folder that is not known, as after `cd "$x"`, is ""."""

    def __init__(self, start: str) -> None:
        self._by_subshell: dict[tuple[int, ...], str] = {(): start}

    @property
    def current(self) -> str:
        """The shell's folder after the commands so far. A `cd` inside a subshell does not change it."""
        return self._by_subshell[()]

    def follow(self, command: Command) -> str:
        """Return the folder in which `command` starts, and take note if the command changes folder."""
        subshell = command.subshell
        while subshell not in self._by_subshell:
            subshell = subshell[:-1]
        folder = self._by_subshell[subshell]
        if command.words and program(command.words[0]) in ("cd", "pushd", "popd"):
            _, targets = split_options(command.words[1:], "")
            self._by_subshell[command.subshell] = absolute_path(targets[0], folder) if targets else ""
        return folder


def absolute_path(path: str, folder: str) -> str:
    """Return a path that a command in `folder` gives, in full, or "" if where it leads is not known.

    A variable after the start is left as it is, since `gen/$name` is still in `gen`.
    """
    for prefix, meaning in _KNOWN_PREFIXES.items():
        if path == prefix or path.startswith(f"{prefix}/"):
            path = os.path.expanduser(meaning) + path.removeprefix(prefix)
    if not path or path.startswith(_UNKNOWN_PREFIXES) or not (folder or path.startswith("/")):
        return ""
    return os.path.normpath(os.path.join(folder, path))

"""What a shell line does, step by step: which command runs where, on which branch, and what it changes."""

from __future__ import annotations

import os

from sessions_app.common.shell.commands import MAX_UNWRAPPED, program, split_options, wrapped
from sessions_app.common.shell.runners import run_by, runner_name
from sessions_app.common.shell.syntax import Command, parse
from sessions_app.common.shell.writes import GIT_OPTIONS, changed_by


class Surroundings:
    """Where a call was made, as its transcript tells. It never looks at the disk; the hook's subclass does."""

    def __init__(self, cwd: str, root: str = "", branch: str = "") -> None:
        self.cwd, self.root, self.branch = cwd, root, branch

    def worktree(self, folder: str) -> str:
        """The top of the worktree that holds `folder`."""
        return self.root if f"{folder}/".startswith(f"{self.root}/") else folder

    def branch_at(self, folder: str) -> str:
        return self.branch if self.worktree(folder) == self.root else ""

    def is_folder(self, path: str) -> bool:
        return False

    def is_file(self, path: str) -> bool:
        """Whether the operand of `git checkout` is a file rather than a branch. Here, whether it has an extension."""
        return os.path.splitext(path)[1][1:].isalpha()

    def expand(self, path: str) -> list[str]:
        """The paths that one with wildcards stands for, if they can be told."""
        return []


class Folder:
    """The folder that a command runs in."""

    def __init__(self, path: str, around: Surroundings) -> None:
        self.path, self.around = path, around

    def has_folder(self, word: str) -> bool:
        return self.around.is_folder(_absolute(word, self.path))

    def expand(self, words: list[str]) -> list[str]:
        """The words, with those that hold wildcards replaced by the paths that they stand for."""
        found = [self.around.expand(_absolute(word, self.path)) if set(word) & set("*?") else [] for word in words]
        return [path for word, paths in zip(words, found, strict=True) for path in paths or [word]]


class Step:
    """One command of a line."""

    def __init__(self, layers: list[list[str]], runners: list[str], command: Command) -> None:
        self.layers = layers  # `sudo uv run pytest`, then `uv run pytest`, then `pytest`
        self.runners = runners  # for each layer, the runner that it was found in, if it was
        self.command = command
        self.folder = ""  # empty if it cannot be told, as after `cd "$x"`
        self.switched_to: str | None = None  # by an earlier step; empty if to no known branch
        self.changes: list[tuple[str, bool]] = []  # absolute paths, and whether all that is inside goes too


def steps(line: str, around: Surroundings, workdir: str = "") -> list[Step]:
    """The steps in the order they run, starting in `workdir` if the call names one. Never raises."""
    found = _unwrap(line)
    folders: dict[tuple[int, ...], str] = {(): _absolute(workdir or ".", around.cwd)}  # by subshell
    branches: dict[str, str] = {}  # by worktree
    for step in found:
        subshell, words = step.command.subshell, step.command.words or [""]
        folder = next(folders[subshell[:n]] for n in range(len(subshell), -1, -1) if subshell[:n] in folders)
        name, operands = program(words[0]), split_options(words[1:], GIT_OPTIONS if words[0] == "git" else "")[1]
        step.folder = folder
        if name in ("cd", "pushd", "popd"):
            folders[subshell] = _absolute(operands[0], folder) if operands else ""
        elif name == "git" and "-C" in words[: len(words) - len(operands) - 1]:
            step.folder = _absolute(words[words.index("-C") + 1], folder)
        if branches:
            step.switched_to = branches.get(around.worktree(step.folder))
        if name == "git" and (branch := _switch(operands, step.folder, around)) is not None:
            branches[around.worktree(step.folder)] = branch
        step.changes = _changes(step, folder, around)
    return found


def _unwrap(line: str) -> list[Step]:
    found, unwrapped = [], 0
    waiting = [Step([command.words] if command.words else [], [""], command) for command in reversed(parse(line))]
    while waiting:
        step = waiting.pop()
        outer, inner, runner = step.command, [], ""
        if outer.words and unwrapped < MAX_UNWRAPPED:
            inner = [command for command in wrapped(outer.words) if command.words or command.outputs]
            if not inner and (words := run_by(outer.words)):
                inner, runner = [Command(words, [], ";", ())], runner_name(outer.words[0])
        if not inner:
            found.append(step)
            continue
        unwrapped += 1
        inner[0].after = outer.after
        for command in reversed(inner):
            command.subshell = (*outer.subshell, -unwrapped, *command.subshell)
            layers = [*step.layers, command.words] if command.words else step.layers
            waiting.append(Step(layers, [*step.runners, runner], command))
        inner[0].outputs += outer.outputs
    return found


def _changes(step: Step, folder: str, around: Surroundings) -> list[tuple[str, bool]]:
    changed = [(_absolute(path, folder), False) for path in step.command.outputs]
    for words in step.layers:
        named = changed_by(words, Folder(step.folder, around))
        changed += [(_absolute(path, step.folder), whole) for path, whole in named]
    return [(path, whole) for path, whole in changed if path and not path.startswith("/dev/")]


def _switch(operands: list[str], folder: str, around: Surroundings) -> str | None:
    """The branch that a git command switches to, or None if it stays."""
    if operands[:1] not in (["checkout"], ["switch"]):
        return None
    for option, name in zip(["", *operands], operands, strict=False):
        if option in ("--create", "--orphan") or (option[:1] == "-" and option[1:2] != "-" and option[-1] in "bBcC"):
            return name
    names = [word for word in operands[1:] if word == "-" or not word.startswith("-")]
    if "--detach" in operands or names == ["-"]:
        return ""
    if len(names) != 1 or "--" in operands:
        return None
    if operands[0] == "checkout" and (names[0] in (".", "HEAD") or around.is_file(os.path.join(folder, names[0]))):
        return None
    return names[0].partition("/")[2] if {"-t", "--track"} & set(operands) else names[0]


def _absolute(path: str, folder: str) -> str:
    """Nothing if it cannot be told. A variable further in is left as it is: `gen/$name` is still in `gen`."""
    for start, meaning in (("~", "~"), ("$HOME", "~"), ("${HOME}", "~"), ("$PWD", "."), ("$(pwd)", ".")):
        if f"{path}/".startswith(f"{start}/"):
            path = os.path.expanduser(meaning) + path[len(start) :]
    if not path or path.startswith(("$", "`", ">(", "{}")) or not (folder or path.startswith("/")):
        return ""
    return os.path.normpath(os.path.join(folder, path))

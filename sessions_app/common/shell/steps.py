"""What a shell line does, step by step: which command runs where, on which branch, and what it changes."""

import os
from typing import NamedTuple

from sessions_app.common.shell.commands import Layer, unwrap
from sessions_app.common.shell.folders import FolderTracker, Surroundings, WorkingFolder, absolute_path
from sessions_app.common.shell.pushes import pushes_current_branch
from sessions_app.common.shell.syntax import Command
from sessions_app.common.shell.words import GIT_VALUE_OPTIONS, is_short_options, program, split_options, with_previous
from sessions_app.common.shell.writes import FileChange, changed_by, printed_by


class Step(NamedTuple):
    """One command of a line that wraps no other."""

    command: Command
    # The command as it was written, then without each wrapper or runner in turn, and a bare push with its branch.
    layers: list[Layer]
    folder: str  # where the command works, after `cd` and `git -C`; "" if that is not known
    switched_to: str | None  # the branch that an earlier step switched to ("" if not known), or None if none did
    changes: list[FileChange]  # with absolute paths


def steps(line: str, around: Surroundings, workdir: str = "") -> list[Step]:
    """Return a line's steps in the order they run, starting in `workdir` if the call names one. Never raises."""
    found = []
    folders = FolderTracker(absolute_path(workdir or ".", around.cwd))
    branch_by_worktree: dict[str, str] = {}
    for command, layers, wraps_others in unwrap(line, into_runners=True, more_wrappers=around.wrappers):
        if wraps_others:
            continue
        shell_folder = folders.follow(command)
        folder, git_arguments = _read_git_options(command.words, shell_folder)
        switched_to = branch_by_worktree.get(around.worktree(folder)) if branch_by_worktree else None
        changes = _changes(command, layers, shell_folder, WorkingFolder(folder, around))
        if git_arguments[:1] == ["push"] and pushes_current_branch(command.words):
            branch = around.branch_at(folder) if switched_to is None and folder else switched_to
            layers = [*layers, layers[-1]._replace(words=[*command.words, branch])] if branch else layers
        found.append(Step(command, layers, folder, switched_to, changes))
        new_branch = _branch_switched_to(git_arguments, folder, around)
        if new_branch is not None:
            branch_by_worktree[around.worktree(folder)] = new_branch
    return found


def _read_git_options(words: list[str], shell_folder: str) -> tuple[str, list[str]]:
    """Return the folder that a command works in and, if the command is git, its words from the subcommand on."""
    if not words or program(words[0]) != "git":
        return shell_folder, []
    options, arguments = split_options(words[1:], GIT_VALUE_OPTIONS)
    if "-C" in options and arguments:
        return absolute_path(words[words.index("-C") + 1], shell_folder), arguments
    return shell_folder, arguments


def _changes(command: Command, layers: list[Layer], shell_folder: str, folder: WorkingFolder) -> list[FileChange]:
    """Return what a command changes. The shell opens the redirections, so `git -C` does not move them."""
    printed = printed_by(command)
    changes = [
        FileChange(absolute_path(path, shell_folder), text=printed, appends=command.appends) for path in command.outputs
    ]
    for layer in layers:
        for change in changed_by(layer.words, folder):
            if program(layer.words[0]) == "tee":
                change = change._replace(text=printed, appends=bool({"-a", "--append"} & set(layer.words)))
            changes.append(change._replace(path=absolute_path(change.path, folder.path)))
    return [change for change in changes if change.path and not change.path.startswith("/dev/")]


def _branch_switched_to(git_arguments: list[str], folder: str, around: Surroundings) -> str | None:
    """Return the branch that a git command switches to, "" if that is not known, or None if it does not switch."""
    if git_arguments[:1] not in (["checkout"], ["switch"]):
        return None
    subcommand, *arguments = git_arguments
    for option, name in with_previous(arguments):
        if option in ("--create", "--orphan") or (is_short_options(option) and option[-1] in "bBcC"):
            return name
    names = [word for word in arguments if word == "-" or not word.startswith("-")]
    if "--detach" in arguments or names == ["-"]:
        return ""
    if len(names) != 1 or "--" in arguments:  # it restores files
        return None
    [name] = names
    if subcommand == "checkout" and (name in (".", "HEAD") or around.is_file(os.path.join(folder, name))):
        return None
    if {"-t", "--track"} & set(arguments):
        return name.partition("/")[2]  # `origin/cart` makes the branch `cart`
    return name

"""A tool call as guards see it: the commands that it runs, and the files that it changes."""

import os
from functools import cached_property
from typing import Any, NamedTuple

from sessions_app.common import tools
from sessions_app.common.repository import relative_path
from sessions_app.common.shell.folders import Surroundings
from sessions_app.common.shell.steps import steps
from sessions_app.common.shell.writes import FileChange


class Change(NamedTuple):
    """A file that a call changes. One that is named through a link has a second `Change`, under that name."""

    file: str  # in full
    step: int | None = None  # the index of the step that changes it; None for an edit tool
    may_be_folder: bool = False  # if it is one, everything inside it changes too
    is_link_name: bool = False
    shell_change: FileChange | None = None


class ParsedCall:
    """A tool call, parsed once for all the guards that judge it. The tool and its arguments are named as in `tools`."""

    def __init__(self, tool: str, arguments: dict[str, Any], around: Surroundings) -> None:
        self.around = around
        self.arguments = arguments
        self.line = tools.command_of(tool, arguments)
        as_bash = self.line.replace("\\", "/").replace("`\n", " ") if tool == tools.POWERSHELL else self.line
        self.steps = steps(as_bash, around, tools.text_of(arguments, "workdir"))
        # Where each step runs. After `cd "$x"`, the best guess is where the call began.
        self.folders = [around.real_path(step.folder or around.cwd) for step in self.steps]
        self.is_background = tool == tools.MONITOR or bool(arguments.get("run_in_background"))
        file = tools.file_of(arguments) if tool in tools.WRITE_TOOLS else ""
        self.file = os.path.normpath(os.path.join(around.cwd, file)) if file else ""  # what an edit tool changes
        self._changes_by_root: dict[str, dict[Change, str]] = {}
        self._texts_by_change: dict[Change, list[tuple[str, str]]] = {}

    @cached_property
    def changes(self) -> list[Change]:
        found = self._with_real_path(Change(self.file)) if self.file else []
        for index, step in enumerate(self.steps):
            for change in step.changes:
                may_be_folder = change.recursive and not self.around.is_plain_file(change.path)
                found += self._with_real_path(Change(change.path, index, may_be_folder, shell_change=change))
        return found

    @cached_property
    def git_ignored(self) -> set[str]:
        """The changed files that git ignores."""
        return self.around.git_ignored([change.file for change in self.changes if not change.is_link_name])

    def changes_in(self, root: str) -> dict[Change, str]:
        """Return the changes that the guards of `root` judge, each with its relative path, or "" if it has none."""
        if root not in self._changes_by_root:
            self._changes_by_root[root] = {
                change: relative_path(change.file, root)
                for change in self.changes
                if self.around.belongs_to(root, os.path.dirname(change.file))
            }
        return self._changes_by_root[root]

    def texts_of(self, change: Change) -> list[tuple[str, str]]:
        """Return the text before and after a change: of the whole file if that is known, else of each edited part."""
        if change not in self._texts_by_change:
            self._texts_by_change[change] = self._read_texts(change)
        return self._texts_by_change[change]

    def _read_texts(self, change: Change) -> list[tuple[str, str]]:
        written = change.shell_change
        if written and not written.text:
            return []
        before = self.around.text_in(change.file)
        if written:
            return [(before, before + written.text if written.appends else written.text)]
        if "content" in self.arguments:
            return [(before, tools.text_of(self.arguments, "content"))]
        edits = tools.edits_of(self.arguments)
        after = before
        for old, new in edits:
            if not old or after.count(old) != 1:
                return edits
            after = after.replace(old, new)
        return [(before, after)]

    def _with_real_path(self, change: Change) -> list[Change]:
        """Return the change under the file's real path, and under the name given if a link makes that differ."""
        if change.shell_change and change.shell_change.recursive:  # `rm` and `mv` act on a link, not on its target
            folder, name = os.path.split(change.file)
            real_path = os.path.join(self.around.real_path(folder), name)
        else:
            real_path = self.around.real_path(change.file)
        if real_path == change.file:
            return [change]
        return [change._replace(file=real_path), change._replace(is_link_name=True)]

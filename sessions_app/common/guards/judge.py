"""Whether a guard trips on a call or at the end of a turn. The hook and the backtest both ask here.

Wherever a function takes `root`, that is the folder to which the guard's paths are relative.
"""

import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sessions_app.common import tools
from sessions_app.common.guards import matcher, texts
from sessions_app.common.guards.record import REGEX_PREFIX, GuardRecord, Patterns, alternatives
from sessions_app.common.repository import relative_path
from sessions_app.common.shell.folders import Surroundings
from sessions_app.common.shell.runners import runner_name
from sessions_app.common.shell.steps import Step, steps

_PROSE_EXTENSIONS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt")
_PROSE_NAMES = ("readme", "license", "notice", "authors", "changelog")
_READ_BY_BUILDS = ("requirements", "constraints", "cmakelists")  # a `.txt` with one of these in its path is no prose


class ParsedCall:
    """A tool call, parsed once for all the guards that judge it. The tool and its arguments are named as in `tools`."""

    def __init__(self, tool: str, arguments: dict[str, Any], around: Surroundings) -> None:
        self.around = around
        self.line = tools.command_of(tool, arguments)
        as_bash = self.line.replace("\\", "/").replace("`\n", " ") if tool == tools.POWERSHELL else self.line
        self.steps = steps(as_bash, around, tools.text_of(arguments, "workdir"))
        self.is_background = tool == tools.MONITOR or bool(arguments.get("run_in_background"))
        file = tools.file_of(arguments) if tool in tools.WRITE_TOOLS else ""
        self.file = os.path.normpath(os.path.join(around.cwd, file)) if file else ""  # what an edit tool changes
        self.edits = tools.edits_of(arguments) if tool in tools.WRITE_TOOLS else []


class GuardMatch(NamedTuple):
    """Why a guard tripped."""

    kind: Literal["command", "path", "content"]
    pattern: str
    subject: str  # the command of the line, or the file, that matched
    missing: Sequence[str] = ()  # the values of `require` and `require_edit` that are not met


class Progress(NamedTuple):
    """What a guard with requirements knows of the work so far."""

    edited: bool = False  # whether a watched file has been edited since the turn, or the guarded command, last ended
    passed: Sequence[str] = ()  # the values of `require` that have succeeded since the last such edit
    also_edited: Sequence[str] = ()  # the globs of `require_edit` that an edit has met


def command_match(guard: GuardRecord, call: ParsedCall, root: str, progress: Progress) -> GuardMatch | None:
    """Return the first command of the line that trips the guard."""
    patterns = guard.patterns
    if patterns.containing and not any(texts.line_holds(text, call.line) for text in patterns.containing):
        return None
    chained: list[str] = []  # required commands that must succeed for the line to get this far, as with `&&`
    for index, step in enumerate(call.steps):
        if step.command.operator not in ("&&", "|"):
            chained = []
        pattern = next((one for one in patterns.commands if _step_runs(one, step, guard.advised)), "")
        if pattern and _conditions_hold(guard, call, step, step.folder):
            missing = _missing(patterns, progress._replace(passed=(*progress.passed, *chained)))
            if missing or not patterns.has_requirements:
                return GuardMatch("command", pattern, " ".join(step.layers[0].words), missing)
        if patterns.has_requirements:
            edited = _files_edited(guard, call, index)
            progress = _after_edits(patterns, edited, root, call.around, progress)
            if _after_edits(patterns, edited, root, call.around, Progress()).edited:
                chained = []
        chained += _required_run_by(guard, step)
    return None


def file_match(guard: GuardRecord, call: ParsedCall, root: str, only_file: str = "") -> GuardMatch | None:
    """Return the first change to a file that trips the guard. With `only_file`, a line's other files are ignored."""
    if not (guard.patterns.paths or guard.patterns.contents):
        return None
    if call.file:
        return _edit_tool_match(guard, call, root)
    for step in call.steps:
        if any(runner_name(layer.words[0]) in guard.advised_writers for layer in step.layers):
            continue
        for change in step.changes:
            if only_file and change.path != only_file:
                continue
            path = relative_path(change.path, root)
            glob = next((glob for glob in guard.patterns.paths if _change_matches(glob, path, change.recursive)), "")
            if not glob or _matches_any(guard.patterns.not_in, path):
                continue
            if _conditions_hold(guard, call, step, os.path.dirname(change.path)):
                return GuardMatch("path", glob, path)
    return None


def progress_after(guard: GuardRecord, call: ParsedCall, root: str, succeeded: bool, before: Progress) -> Progress:
    """Return the progress of a guard with requirements once a call has finished."""
    progress = before
    if call.file and succeeded:
        progress = _after_edits(guard.patterns, [call.file], root, call.around, progress)
    for index, step in enumerate(call.steps):
        # Even a line that failed may have got this far.
        progress = _after_edits(guard.patterns, _files_edited(guard, call, index), root, call.around, progress)
        failure_is_hidden = index + 1 < len(call.steps) and call.steps[index + 1].command.operator == "||"
        if succeeded and not call.is_background and not failure_is_hidden:
            newly_passed = [one for one in _required_run_by(guard, step) if one not in progress.passed]
            progress = progress._replace(passed=(*progress.passed, *newly_passed))
            if any(_step_runs(pattern, step) for pattern in guard.patterns.commands):
                progress = Progress(passed=progress.passed)
    return progress


def missing_at_finish(guard: GuardRecord, progress: Progress, around: Surroundings) -> list[str]:
    """Return the requirements that a turn would leave out if it ended now."""
    if not (guard.patterns.is_finish and progress.edited and _is_on_branch(guard, around.cwd, around)):
        return []
    return _missing(guard.patterns, progress)


def runs(pattern: str, line: str, advised: Sequence[str] = ()) -> bool:
    """Return whether any command of a line matches a command pattern, other than inside the `advised` runners."""
    return any(_step_runs(pattern, step, advised) for step in steps(line, Surroundings("")))


def _step_runs(pattern: str, step: Step, advised: Sequence[str] = ()) -> bool:
    """Return whether a step matches a command pattern. An exact pattern (`=python`) looks into no runner."""
    for layer in step.layers:
        if layer.runner and (layer.runner in advised or pattern.startswith("=")):
            break
        if matcher.command_matches(pattern, layer.words):
            return True
    return False


def _required_run_by(guard: GuardRecord, step: Step) -> list[str]:
    return [one for one in guard.patterns.require if any(_step_runs(pattern, step) for pattern in alternatives(one))]


def _missing(patterns: Patterns, progress: Progress) -> list[str]:
    """Return the requirements that are due and not met. Without `only_in`, a command is due even before any edit."""
    missing = []
    if progress.edited or not patterns.only_in:
        missing += [one for one in patterns.require if one not in progress.passed]
    if progress.edited:
        missing += [glob for glob in patterns.require_edit if glob not in progress.also_edited]
    return missing


def _after_edits(patterns: Patterns, files: list[str], root: str, around: Surroundings, progress: Progress) -> Progress:
    """Return the progress once these files have been edited."""
    for file in files:
        path = relative_path(file, root)
        if not path or path.startswith(".git/"):
            continue
        met = [glob for glob in patterns.require_edit if matcher.path_matches(glob, path)]
        progress = progress._replace(also_edited=sorted({*progress.also_edited, *met}))
        if (progress.passed or not progress.edited) and _watches(patterns, file, path, around):
            progress = progress._replace(edited=True, passed=())
    return progress


def _watches(patterns: Patterns, file: str, path: str, around: Surroundings) -> bool:
    """Return whether `only_in` and `not_in` take in a file. `path` is relative, and "" outside the project."""
    if _matches_any(patterns.not_in, path):
        return False
    if patterns.only_in:
        return _matches_any(patterns.only_in, path)
    return not _is_prose(path or file) and not around.is_git_ignored(file)


def _is_prose(path: str) -> bool:
    path = path.lower()
    if path.endswith(".txt") and any(word in path for word in _READ_BY_BUILDS):
        return False
    return path.endswith(_PROSE_EXTENSIONS) or os.path.basename(path) in _PROSE_NAMES


def _matches_any(globs: Sequence[str], path: str) -> bool:
    return any(matcher.path_matches(glob, path) for glob in globs)


def _edit_tool_match(guard: GuardRecord, call: ParsedCall, root: str) -> GuardMatch | None:
    if not _is_on_branch(guard, os.path.dirname(call.file), call.around):
        return None
    path = relative_path(call.file, root)
    for glob in guard.patterns.paths:
        if matcher.path_matches(glob, path) and not _matches_any(guard.patterns.not_in, path):
            return GuardMatch("path", glob, path)
    for text in guard.patterns.contents:
        is_added = any(texts.is_added(text, old, new) for old, new in call.edits)
        if is_added and _watches(guard.patterns, call.file, path, call.around):
            return GuardMatch("content", text, path or call.file)
    return None


def _change_matches(glob: str, path: str, recursive: bool) -> bool:
    """Return whether a command's change to `path` touches a file that the glob names. "" is outside the project."""
    if not path:
        return False
    if recursive and (matcher.folder_holds_matches(glob, path) or glob.rstrip("/") == os.path.basename(path)):
        return True
    return matcher.path_matches(glob, path)


def _conditions_hold(guard: GuardRecord, call: ParsedCall, step: Step, folder: str) -> bool:
    """Return whether the guard's `on_branch` and `unless` let it trip on a step that works in `folder`."""
    if not _is_on_branch(guard, folder, call.around, step.switched_to):
        return False
    return not any(
        texts.line_holds(pattern, call.line) if pattern.startswith(REGEX_PREFIX) else _step_runs(pattern, step)
        for pattern in guard.patterns.unless
    )


def _is_on_branch(guard: GuardRecord, folder: str, around: Surroundings, switched_to: str | None = None) -> bool:
    """Return whether the guard acts on the branch that `folder` is on. An unknown branch matches no `on_branch`."""
    if not guard.patterns.on_branch:
        return True
    branch = switched_to
    if branch is None:
        branch = around.branch_at(folder) if folder else ""
    return bool(branch) and any(matcher.name_matches(glob, branch) for glob in guard.patterns.on_branch)


def _files_edited(guard: GuardRecord, call: ParsedCall, index: int) -> list[str]:
    """Return the files that a step edits. Saving a required command's output, as `mypy | tee out`, is no edit."""
    step = call.steps[index]
    is_piped_to_tee = step.command.operator == "|" and step.command.words[:1] == ["tee"]
    source_of_output = call.steps[index - 1] if is_piped_to_tee else step
    if _required_run_by(guard, source_of_output):
        return []
    return [change.path for change in step.changes if not change.path.endswith(".log")]

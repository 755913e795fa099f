"""Whether a guard trips on a call or at the end of a turn. The hook and the backtest both ask here.

Wherever a function takes `root`, that is the worktree whose guard it is, to which the guard's paths are relative.
What a call does in another worktree does not concern the guard.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

from sessions_app.common.guards import matcher, texts
from sessions_app.common.guards.calls import Change
from sessions_app.common.guards.calls import ParsedCall as ParsedCall
from sessions_app.common.guards.record import REGEX_PREFIX, GuardRecord, Patterns, alternatives
from sessions_app.common.shell.folders import Surroundings
from sessions_app.common.shell.steps import Step, steps
from sessions_app.common.tools import Ending

_PROSE_EXTENSIONS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt")
_PROSE_NAMES = ("readme", "license", "notice", "authors", "changelog")
_READ_BY_BUILDS = ("requirements", "constraints", "cmakelists")  # a `.txt` with one of these in its path is no prose
# These keep themselves out of git, which cannot be seen once they have been removed.
_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv")


class GuardMatch(NamedTuple):
    """Why a guard tripped."""

    kind: Literal["command", "path", "content"]
    pattern: str
    subject: str  # the command of the line, or the file, that matched
    missing: Sequence[str] = ()  # the values of `require` and `require_edit` that are not met


class Progress(NamedTuple):
    """What a guard with requirements knows of a session's work in one worktree."""

    edited: bool = False  # whether a watched file has been edited since the turn, or the guarded command, last ended
    passed: Sequence[str] = ()  # the values of `require` that have succeeded since the last such edit
    also_edited: Sequence[str] = ()  # the globs of `require_edit` that an edit has met
    why_not_passed: Mapping[str, str] = {}  # for a value of `require` that has been run, as in `StepOutcome.reason`
    edited_at: float = 0  # only the hook sets it


def command_match(guard: GuardRecord, call: ParsedCall, root: str, progress: Progress) -> GuardMatch | None:
    """Return the first command of the line that trips the guard."""
    patterns = guard.patterns
    if not patterns.commands:
        return None
    for index in _steps_in(call, root):
        step = call.steps[index]
        pattern = next((one for one in patterns.commands if _step_runs(one, step)), "")
        if not pattern or not _conditions_hold(guard, call, step, step.folder):
            continue
        if patterns.containing and not _line_holds_any(patterns.containing, call.line):
            return None
        missing = _missing_at_step(patterns, call, root, index, progress) if patterns.has_requirements else []
        if missing or not patterns.has_requirements:
            return GuardMatch("command", pattern, " ".join(step.layers[0].words), missing)
    return None


def file_match(guard: GuardRecord, call: ParsedCall, root: str) -> GuardMatch | None:
    """Return the first change to a file that trips the guard."""
    patterns = guard.patterns
    if not (patterns.paths or patterns.contents):
        return None
    changes = call.changes_in(root)
    for glob in patterns.paths:
        piece = _longest_literal(glob)  # looking for it first spares matching each of many files
        for change, path in changes.items():
            is_match = (piece in path or change.may_be_folder) and _change_matches(glob, change, path)
            if is_match and not _is_left_out(patterns, path) and _may_trip_on(guard, call, change):
                return GuardMatch("path", glob, path)
    for text in patterns.contents:
        for change, path in changes.items():
            is_added = any(texts.is_added(text, old, new) for old, new in call.texts_of(change))
            if is_added and _watches(patterns, call, change, path) and _may_trip_on(guard, call, change):
                return GuardMatch("content", text, path or change.file)
    return None


def progress_after(
    guard: GuardRecord, call: ParsedCall, root: str, ending: Ending, output: str, progress: Progress
) -> Progress:
    """Return the progress of a guard with requirements once a call has ended. `output` is all that it printed."""
    from sessions_app.common.shell.outcome import outcome_of  # too slow an import for every tool call

    patterns = guard.patterns
    if call.file:
        return _after_edits(patterns, call, root, None, progress) if ending == "succeeded" else progress
    ending = "background" if call.is_background else ending
    for index, step in enumerate(call.steps):
        progress = _after_edits(patterns, call, root, index, progress)  # even a line that failed may have got this far
        if not call.around.belongs_to(root, call.folders[index]):
            continue
        for required in _required_run_by(patterns, step):
            outcome = outcome_of(call.steps, index, ending, output)
            if outcome.result == "passed":
                progress = progress._replace(passed=sorted({*progress.passed, required}))
                continue
            progress = progress._replace(why_not_passed={**progress.why_not_passed, required: outcome.reason})
            if outcome.result == "failed":
                progress = progress._replace(passed=[one for one in progress.passed if one != required])
        if ending == "succeeded" and any(_step_runs(pattern, step) for pattern in patterns.commands):
            progress = started_afresh(progress)
    return progress


def edits_watched_file(guard: GuardRecord, call: ParsedCall, root: str, ending: Ending) -> bool:
    """Return whether a call that has ended makes the guard's requirements due."""
    indexes = [None] if call.file and ending == "succeeded" else range(len(call.steps))
    return any(_after_edits(guard.patterns, call, root, index, Progress()).edited for index in indexes)


def started_afresh(progress: Progress) -> Progress:
    """Return the progress once the turn, or the guarded command, has ended. What has passed stays passed."""
    return progress._replace(edited=False, also_edited=())


def missing_at_finish(guard: GuardRecord, progress: Progress, around: Surroundings) -> list[str]:
    """Return the requirements that a turn would leave out if it ended now. `around.cwd` is in the edited worktree."""
    if not (guard.patterns.is_finish and progress.edited and _is_on_branch(guard, around.cwd, around)):
        return []
    return _missing(guard.patterns, progress)


def runs(pattern: str, line: str) -> bool:
    """Return whether any command of a line matches a command pattern."""
    return any(_step_runs(pattern, step) for step in steps(line, Surroundings("")))


def _steps_in(call: ParsedCall, root: str) -> list[int]:
    return [index for index, folder in enumerate(call.folders) if call.around.belongs_to(root, folder)]


def _step_runs(pattern: str, step: Step) -> bool:
    """Return whether a step matches a command pattern. An exact pattern (`=python`) looks into no runner."""
    for layer in step.layers:
        if layer.runner and pattern.startswith("="):
            break
        if matcher.command_matches(pattern, layer.words):
            return True
    return False


def _required_run_by(patterns: Patterns, step: Step) -> list[str]:
    return [one for one in patterns.require if any(_step_runs(pattern, step) for pattern in alternatives(one))]


def _missing(patterns: Patterns, progress: Progress) -> list[str]:
    """Return the requirements that are due and not met. Without `only_in`, a command is due even before any edit."""
    missing = []
    if progress.edited or not patterns.only_in:
        missing += [one for one in patterns.require if one not in progress.passed]
    if progress.edited:
        missing += [glob for glob in patterns.require_edit if glob not in progress.also_edited]
    return missing


def _missing_at_step(patterns: Patterns, call: ParsedCall, root: str, reached: int, progress: Progress) -> list[str]:
    """Return the requirements that may still be unmet when the line gets to the step `reached`."""
    from sessions_app.common.shell.outcome import passed_before  # too slow an import for every tool call

    sure_to_pass = set(passed_before(call.steps, reached)) & set(_steps_in(call, root))
    for index in range(reached):
        progress = _after_edits(patterns, call, root, index, progress)
        if index in sure_to_pass:
            progress = progress._replace(passed=[*progress.passed, *_required_run_by(patterns, call.steps[index])])
    return _missing(patterns, progress)


def _after_edits(patterns: Patterns, call: ParsedCall, root: str, step: int | None, progress: Progress) -> Progress:
    """Return the progress once a step, or with None the edit tool, has made its changes."""
    if step is not None and (not call.steps[step].changes or _saves_required_output(patterns, call.steps, step)):
        return progress
    for change, path in call.changes_in(root).items():
        if change.step != step or not path or path.startswith(".git/") or path.endswith(".log"):
            continue
        met = [glob for glob in patterns.require_edit if matcher.path_matches(glob, path)]
        progress = progress._replace(also_edited=sorted({*progress.also_edited, *met}))
        if _watches(patterns, call, change, path):
            progress = progress._replace(edited=True, passed=(), why_not_passed={})
    return progress


def _saves_required_output(patterns: Patterns, line: list[Step], index: int) -> bool:
    """Return whether a step only saves what a required command prints, as in `mypy > out` and `mypy | tee out`."""
    command = line[index].command
    is_piped_to_tee = command.operator == "|" and command.words[:1] == ["tee"]
    return bool(_required_run_by(patterns, line[index - 1] if is_piped_to_tee else line[index]))


def _watches(patterns: Patterns, call: ParsedCall, change: Change, path: str) -> bool:
    """Return whether `only_in` and `not_in` take in a changed file. `path` is relative, and "" outside the project."""
    if _is_left_out(patterns, path):
        return False
    if patterns.only_in:
        return any(_change_matches(glob, change, path) for glob in patterns.only_in)
    if change.is_link_name or _is_prose(path or change.file) or os.path.basename(path) in _CACHES:
        return False
    return change.file not in call.git_ignored


def _is_prose(path: str) -> bool:
    path = path.lower()
    if path.endswith(".txt") and any(word in path for word in _READ_BY_BUILDS):
        return False
    return path.endswith(_PROSE_EXTENSIONS) or os.path.basename(path) in _PROSE_NAMES


def _is_left_out(patterns: Patterns, path: str) -> bool:
    return any(matcher.path_matches(glob, path) for glob in patterns.not_in)


@cache
def _longest_literal(glob: str) -> str:
    """Return the longest piece of a glob that every matching path holds: `.lock` for `*/*.lock`."""
    pieces = glob.replace("?", "/").replace("*", "/").split("/")
    return max((piece for piece in pieces if piece != "."), key=len, default="")


def _change_matches(glob: str, change: Change, path: str) -> bool:
    """Return whether a change to `path` touches a file that the glob names. "" is outside the project."""
    if not path:
        return False
    is_whole_folder = glob.rstrip("/") == os.path.basename(path)
    if change.may_be_folder and (is_whole_folder or matcher.folder_holds_matches(glob, path)):
        return True
    return _longest_literal(glob) in path and matcher.path_matches(glob, path)


def _may_trip_on(guard: GuardRecord, call: ParsedCall, change: Change) -> bool:
    """Return whether the guard's `on_branch` and `unless` let it trip on a change."""
    folder = os.path.dirname(change.file)
    if change.step is None:
        return _is_on_branch(guard, folder, call.around)
    step = call.steps[change.step]
    return _conditions_hold(guard, call, step, folder)


def _conditions_hold(guard: GuardRecord, call: ParsedCall, step: Step, folder: str) -> bool:
    """Return whether the guard's `on_branch` and `unless` let it trip on a step that works in `folder`."""
    if not _is_on_branch(guard, folder, call.around, step.switched_to):
        return False
    return not any(
        texts.line_holds(pattern, call.line) if pattern.startswith(REGEX_PREFIX) else _step_runs(pattern, step)
        for pattern in guard.patterns.unless
    )


def _line_holds_any(patterns: Sequence[str], line: str) -> bool:
    kept = texts.without_removed_text(line)
    return any(texts.line_holds(pattern, kept) for pattern in patterns)


def _is_on_branch(guard: GuardRecord, folder: str, around: Surroundings, switched_to: str | None = None) -> bool:
    """Return whether the guard acts on the branch that `folder` is on. An unknown branch matches no `on_branch`."""
    if not guard.patterns.on_branch:
        return True
    branch = switched_to
    if branch is None:
        branch = around.branch_at(folder) if folder else ""
    return bool(branch) and any(matcher.name_matches(glob, branch) for glob in guard.patterns.on_branch)

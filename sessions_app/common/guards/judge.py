"""Whether a whole guard trips on a call. The hook and the backtest both ask here.

A guard is a record with the fields of `learning.guards.description.Description`, and what its rule recommends:
runners that it does not look into (`advised`), and programs that may change its paths (`advised_writers`).
"""

from __future__ import annotations

import os

from sessions_app.common import tools
from sessions_app.common.guards import matcher
from sessions_app.common.repository import relative_path
from sessions_app.common.shell.runners import runner_name
from sessions_app.common.shell.steps import Step, Surroundings, steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Record = dict[str, Any]


class Call:
    """A tool call, named as in `tools`."""

    def __init__(self, tool: str, arguments: Record, around: Surroundings) -> None:
        self.arguments, self.around = arguments, around
        self.line = tools.command_of(tool, arguments)
        as_bash = self.line.replace("\\", "/").replace("`\n", " ") if tool == tools.POWERSHELL else self.line
        self.steps = steps(as_bash, around, tools.text_of(arguments, "workdir"))
        self.is_background = tool == tools.MONITOR or bool(arguments.get("run_in_background"))
        named = tools.file_of(arguments) if tool in tools.WRITE_TOOLS else ""
        self.file = named and os.path.normpath(os.path.join(around.cwd, named))


class Match:
    """Why a guard tripped."""

    def __init__(self, kind: str, pattern: str, subject: str, missing: Sequence[str] = ()) -> None:
        self.kind, self.pattern = kind, pattern
        self.subject = subject  # the one command, or the file
        self.missing = missing  # the required commands that have not succeeded


def is_finish_guard(guard: Record) -> bool:
    return bool(guard["require"]) and not guard["commands"]


def command_match(guard: Record, call: Call, root: str, passed: Sequence[str] = ()) -> Match | None:
    """The first command of the line that the guard stops. `passed` are the required commands that have succeeded."""
    line = call.line.lower()
    if guard["containing"] and not any(text.lower() in line for text in guard["containing"]):
        return None
    earlier: list[str] = []  # required commands that must succeed for the line to get this far
    for step in call.steps:
        if step.command.after not in ("&&", "|"):
            earlier = []
        pattern = next((one for one in guard["commands"] if _runs(one, step, guard["advised"])), "")
        if pattern and _applies(guard, step, call.around):
            missing = [one for one in guard["require"] if one not in passed and one not in earlier]
            if missing or not guard["require"]:
                return Match("command", pattern, " ".join(step.layers[0]), missing)
        if _edits(guard, call, step, root):
            passed, earlier = (), []
        earlier += [one for one in guard["require"] if _runs(one, step)]
    return None


def file_match(guard: Record, call: Call, root: str, only: str = "") -> Match | None:
    """The first change to a file under `root` that the guard stops; with `only`, to that file."""
    if call.file:
        if not on_branch(guard, os.path.dirname(call.file), call.around):
            return None
        path = relative_path(call.file, root)
        found = [("path", glob) for glob in guard["paths"] if matcher.path_matches(glob, path)]
        found += [("content", text) for text in guard["contents"] if matcher.writes(text, call.arguments)]
        return Match(*found[0], path or call.file) if found else None
    for step in call.steps:
        if any(runner_name(words[0]) in guard["advised_writers"] for words in step.layers):
            continue
        for file, whole in step.changes:
            path = relative_path(file, root) if only in ("", file) else ""
            for glob in guard["paths"] if path else ():
                inside = whole and (matcher.holds_matches(glob, path) or glob.rstrip("/") == path.rpartition("/")[2])
                if (inside or matcher.path_matches(glob, path)) and _applies(guard, step, call.around, file):
                    return Match("path", glob, path)
    return None


def progress_after(guard: Record, call: Call, root: str, succeeded: bool, progress: Record) -> Record:
    """What a guard with `require` knows after a call: whether the turn has `edited`, and what has `passed` since."""
    edited, passed = progress.get("edited", False), list(progress.get("passed", []))
    if call.file and succeeded and relative_path(call.file, root):
        edited, passed = True, []
    for step, following in zip(call.steps, [*call.steps[1:], None], strict=False):
        if _edits(guard, call, step, root):  # a line that failed may have got this far
            edited, passed = True, []
        if succeeded and not call.is_background and not (following and following.command.after == "||"):
            passed += [one for one in guard["require"] if one not in passed and _runs(one, step)]
    return {"edited": edited, "passed": passed}


def missing_at_finish(guard: Record, progress: Record, around: Surroundings) -> list[str]:
    """The required commands that a turn which ends now has left out."""
    if not (is_finish_guard(guard) and progress.get("edited") and on_branch(guard, around.cwd, around)):
        return []
    return [one for one in guard["require"] if one not in progress["passed"]]


def on_branch(guard: Record, folder: str, around: Surroundings, switched_to: str | None = None) -> bool:
    """Whether the guard acts on the branch that `folder` is on. A branch that cannot be told is none of its own."""
    if not guard["on_branch"]:
        return True
    branch = (folder and around.branch_at(folder)) if switched_to is None else switched_to
    return bool(branch) and any(matcher.fits(glob, branch) for glob in guard["on_branch"])


def runs(pattern: str, line: str, advised: Sequence[str] = ()) -> bool:
    """Whether any command of a line matches one pattern."""
    return any(_runs(pattern, step, advised) for step in steps(line, Surroundings("")))


def _runs(pattern: str, step: Step, advised: Sequence[str] = ()) -> bool:
    for words, runner in zip(step.layers, step.runners, strict=False):
        if runner and (runner in advised or pattern.startswith("=")):
            break
        if matcher.is_command(pattern, words):
            return True
    return False


def _applies(guard: Record, step: Step, around: Surroundings, file: str = "") -> bool:
    folder = os.path.dirname(file) if file else step.folder
    return on_branch(guard, folder, around, step.switched_to) and not any(_runs(one, step) for one in guard["unless"])


def _edits(guard: Record, call: Call, step: Step, root: str) -> bool:
    """Whether a step edits the project. Saving the required command's output, as in `mypy | tee out`, is no edit."""
    paths = [relative_path(file, root) for file, _ in step.changes] if guard["require"] else []
    if not any(path and not path.startswith(".git/") and not path.endswith(".log") for path in paths):
        return False
    is_tee = step.command.after == "|" and step.command.words[:1] == ["tee"]
    source = call.steps[call.steps.index(step) - 1] if is_tee else step
    return not any(_runs(one, source) for one in guard["require"])

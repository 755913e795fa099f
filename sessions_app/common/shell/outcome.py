"""Whether each step of a shell line passed. The hook, the backtest and the briefing's last test all ask here."""

from typing import Literal, NamedTuple

from sessions_app.common.shell import verdicts
from sessions_app.common.shell.looking import only_informs
from sessions_app.common.shell.steps import Step

# How a call ended. "unfinished" is refused, interrupted or timed out.
Ending = Literal["succeeded", "failed", "unfinished", "background"]


class StepOutcome(NamedTuple):
    result: Literal["passed", "failed", "unknown"]
    reason: str = ""  # why it has not passed, to follow the command's name: "was left in the background"
    verdict: str = ""  # the line of the output that shows the result, if any does


def outcomes(steps: list[Step], ending: Ending, output: str) -> list[StepOutcome]:
    """Return the outcome of each step of a line. `output` is all that the line printed, errors included."""
    return [outcome_of(steps, index, ending, output) for index in range(len(steps))]


def outcome_of(steps: list[Step], index: int, ending: Ending, output: str) -> StepOutcome:
    """Return the outcome of one step. The line's exit status decides if it can, and otherwise the output."""
    command = steps[index].command
    if ending == "background" or command.status == "background":
        return StepOutcome("unknown", "was left in the background")
    if ending == "unfinished":
        return StepOutcome("unknown", "did not finish")
    if only_informs(command.words):
        return StepOutcome("unknown", "was only asked for help, a version or a list")
    shown = verdicts.read(command.words, output)
    decides_status = index in passed_before(steps, len(steps))
    if ending == "succeeded" and decides_status:
        return StepOutcome("passed", verdict=shown.success)
    if shown.failure:
        return StepOutcome("failed", "failed", shown.failure)
    if decides_status and index == len(steps) - 1:
        return StepOutcome("failed", "failed")
    if shown.success:
        return StepOutcome("passed", verdict=shown.success)
    if decides_status:
        return StepOutcome("unknown", "was part of a line that failed")
    return StepOutcome("unknown", "had its exit status hidden, and the output does not show that it passed")


def passed_before(steps: list[Step], reached: int) -> list[int]:
    """Return the indexes of the steps that must have passed for the line to get to the step `reached`.

    That is so of `a` in `a && b`, but not in `a; b` or `a | tail && b`. With `len(steps)`, return those that must
    have passed for the whole line to succeed. `set -e` counts for nothing: agents run lines where Bash ignores it.
    """
    passed: list[int] = []
    operator = steps[reached].command.operator if reached < len(steps) else "&&"
    is_reached_pipeline = operator == "|"  # its commands start together, so none has passed yet
    piped_from: tuple[int, ...] = ()  # a subshell whose status a pipe hides
    for index in reversed(range(reached)):
        command = steps[index].command
        if command.status == "substituted":
            continue
        if operator == "|" and (is_reached_pipeline or not _has_pipefail(steps[:index])):
            piped_from = piped_from or tuple(set(command.subshell) - set(steps[index + 1].command.subshell))
        elif not set(piped_from) & set(command.subshell):
            if operator in (";", "||") or command.status != "used":
                break
            piped_from = ()
            is_reached_pipeline = False
            if not only_informs(command.words):
                passed.append(index)
        operator = command.operator
        if operator == "||":  # what follows it may never have run
            return []
    return passed


def _has_pipefail(earlier: list[Step]) -> bool:
    """Return whether the steps so far have turned `pipefail` on."""
    for step in reversed(earlier):
        words = step.command.words
        if words[:1] == ["set"] and "pipefail" in words:
            return words[words.index("pipefail") - 1].startswith("-")
    return False

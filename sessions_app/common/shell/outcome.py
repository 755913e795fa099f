"""Whether each step of a shell line passed. The hook, the backtest and the briefing's last test all ask here."""

import re
from itertools import takewhile
from typing import Literal, NamedTuple

from sessions_app.common.shell import verdicts
from sessions_app.common.shell.looking import only_informs
from sessions_app.common.shell.steps import Step
from sessions_app.common.shell.words import is_short_options, program, with_previous
from sessions_app.common.shell.wrappers import SHELLS
from sessions_app.common.shell.writes import printed_by
from sessions_app.common.tools import Ending


class StepOutcome(NamedTuple):
    result: Literal["passed", "failed", "unknown"]
    reason: str = ""  # why it has not passed, to follow the command's name: "was left in the background"
    verdict: str = ""  # the line of the output that shows the result, if any does


def ending_of(succeeded: bool, is_background: bool, output: str) -> Ending:
    """Return how a call that ran ended. An agent reports success for a slow command that it moved to the background."""
    notice = output[:300]
    if is_background or re.search(r"^(Command|Process) .*(background|running with session ID)", notice, re.M):
        return "background"
    if re.search(r"^Command (timed out|was .*cancelled)|^\[Request interrupted|^Exit code 1(24|37|43)$", notice, re.M):
        return "unfinished"
    return "succeeded" if succeeded else "failed"


def outcome_of(steps: list[Step], index: int, ending: Ending, output: str) -> StepOutcome:
    """Return the outcome of one step. The line's exit status decides if it can, and otherwise all that it printed."""
    command = steps[index].command
    if ending == "background" or command.status == "background":
        return StepOutcome("unknown", "was left in the background")
    if ending == "unfinished":
        return StepOutcome("unknown", "did not finish")
    if only_informs(command.words):
        return StepOutcome("unknown", "was only asked for help, a version or a list")
    shown = verdicts.read(command.words, output)
    decides_status = ending != "unreported" and index in passed_before(steps, len(steps))
    is_last = index == len(steps) - 1
    if is_last and verdicts.ends_in_failed_tests(command.words, output):
        return StepOutcome("failed", "failed", shown.failure or shown.error)
    if ending == "succeeded" and decides_status:
        return StepOutcome("passed", verdict=shown.success)
    echoed = _echoed_status(steps, index, output)
    if echoed == 0:
        return StepOutcome("passed", verdict=shown.success)
    if echoed or shown.failure or (decides_status and is_last) or (shown.error and not shown.success):
        return StepOutcome("failed", "failed", shown.failure or shown.error)
    if shown.error:
        return StepOutcome("unknown", "had its exit status hidden, and the output shows an error")
    if shown.success and not _may_hide_failures(steps[index + 1 :], output):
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
        if command.status != "used":
            break
        if operator == "|" and (is_reached_pipeline or not _has_pipefail(steps[: index + 1])):
            piped_from = piped_from or tuple(set(command.subshell) - set(steps[index + 1].command.subshell))
        elif not set(piped_from) & set(command.subshell):
            if operator in (";", "||"):
                break
            piped_from = ()
            is_reached_pipeline = False
            if not only_informs(command.words):
                passed.append(index)
        operator = command.operator
        if operator == "||":  # what follows it may never have run
            return []
    return passed


def _has_pipefail(steps: list[Step]) -> bool:
    """Return whether `pipefail` is on for the last of the steps, by `set` or by an option of the shell around it."""
    subshell = steps[-1].command.subshell
    settings = [layer.words for layer in steps[-1].layers if program(layer.words[0]) in SHELLS]
    for step in steps:
        is_same_shell = step.command.subshell == subshell[: len(step.command.subshell)]
        if step.command.words[:1] == ["set"] and is_same_shell:
            settings.append(step.command.words)
    switches = [option for words in settings for option, word in with_previous(words) if word == "pipefail"]
    return bool(switches) and switches[-1].startswith("-")


def _echoed_status(steps: list[Step], index: int, output: str) -> int | None:
    """Return a step's exit status if the line printed it, as `a; echo "exit $?"` and `a && echo fine` do."""
    if steps[index].command.status != "used" or steps[index].command.operator == "||":
        return None
    after = index + 1 + len(_pipeline(steps[index + 1 :]))
    if after == len(steps) or steps[after].command.words[:1] != ["echo"]:
        return None
    text = printed_by(steps[after].command).strip()
    starts_pipeline = steps[index].command.operator != "|"
    variable = "$?" if after == index + 1 else "${PIPESTATUS[0]}" if starts_pipeline else ""
    if variable and variable in text:
        line = re.escape(text).replace(re.escape(variable), r"(\d{1,3})", 1)
        return max(map(int, re.findall(f"^{line}$", output, re.M)), default=None)
    is_only_source = sum(text in printed_by(step.command) for step in steps) == 1
    was_printed = bool(text) and is_only_source and text in output.splitlines()
    return 0 if was_printed and index in passed_before(steps, after) else None


def _may_hide_failures(later: list[Step], output: str) -> bool:
    """Return whether a pipe may have kept a failure out of the output: a `head` that was filled, or a narrow `grep`."""
    for step in _pipeline(later):
        name, *arguments = step.command.words or [""]
        written = " ".join(arguments)
        if name == "head":
            limit = re.search(r"\d{1,9}", written)  # "-20", "-n 20"
            if len(output.splitlines()) >= int(limit[0] if limit else 10):
                return True
        elif name in ("grep", "egrep", "rg"):
            is_inverted = any(is_short_options(word) and "v" in word for word in arguments)
            if is_inverted == bool(re.search("fail|error", written, re.I)):
                return True
    return False


def _pipeline(later: list[Step]) -> list[Step]:
    """Return those of the steps after a command that its output is piped through."""
    return list(takewhile(lambda step: step.command.operator == "|", later))

"""The commands that a shell line runs, those inside wrappers (`sudo`) and runners (`uv run`) included."""

from collections.abc import Sequence
from typing import NamedTuple

from sessions_app.common.shell.runners import run_by, runner_name
from sessions_app.common.shell.syntax import Command, parse
from sessions_app.common.shell.words import program
from sessions_app.common.shell.wrappers import wrapped_commands
from sessions_app.common.shell.writes import printed_by

MAX_UNWRAPPED = 200  # each `eval $(` within another doubles the work


class Layer(NamedTuple):
    """One way to read a command. `sudo uv run pytest` has three layers: itself, `uv run pytest` and `pytest`."""

    words: list[str]
    runner: str = ""  # the runner directly around this layer, if any: `uv` for that `pytest`


class Unwrapped(NamedTuple):
    """A command, and the commands that it was found inside."""

    command: Command
    layers: list[Layer]  # outermost first, ending with the command's own words if it has any
    wraps_others: bool


def commands(line: str, wrappers: bool = False) -> list[list[str]]:
    """Return the words of each command, in the order they run, without variable prefixes or redirections.

    `sudo make` gives `make`, and with `wrappers` `sudo make` too. `uv run pytest` stays whole, as does `find`,
    which does work of its own. Variables and substitutions stay as written. Never raises.
    """
    return [
        found.command.words
        for found in unwrap(line, into_runners=False)
        if found.command.words and (wrappers or not found.wraps_others or program(found.command.words[0]) == "find")
    ]


def unwrap(line: str, into_runners: bool, more_wrappers: Sequence[str] = ()) -> list[Unwrapped]:
    """Return each command of a line, followed by the commands that it wraps. Never raises."""
    found: list[Unwrapped] = []
    opened = 0
    # A stack of commands, each with the layers around it and the runner that runs it.
    waiting: list[tuple[Command, list[Layer], str]] = [(command, [], "") for command in reversed(parse(line))]
    while waiting:
        command, layers, runner = waiting.pop()
        if command.operator == "|" and not command.inputs and found:
            command = command._replace(inputs=[printed_by(found[-1].command)])
        if command.words:
            layers = [*layers, Layer(command.words, runner)]
        inner, inner_runner = _look_inside(command, into_runners, more_wrappers) if opened < MAX_UNWRAPPED else ([], "")
        found.append(Unwrapped(command, layers, wraps_others=bool(inner)))
        if inner:
            opened += 1
            waiting += [(one, layers, inner_runner) for one in reversed(_in_place_of(command, inner, opened))]
    return found


def _look_inside(command: Command, into_runners: bool, more_wrappers: Sequence[str]) -> tuple[list[Command], str]:
    """Return the commands that `command` runs, and its name if it is a runner."""
    if not command.words:
        return [], ""
    if inner := [one for one in wrapped_commands(command, more_wrappers) if one.words or one.outputs]:
        return inner, ""
    if into_runners and (words := run_by(command.words)):
        return [Command(words)], runner_name(command.words[0])
    return [], ""


def _in_place_of(outer: Command, inner: list[Command], number: int) -> list[Command]:
    """Return the inner commands as a subshell that takes over the outer command's operator and redirections."""
    subshell = (*outer.subshell, -number)  # negative, to differ from every position in the line
    inner = [command._replace(subshell=subshell + command.subshell) for command in inner]
    status = "hidden" if outer.status == "used" and outer.operator == "||" else outer.status  # it may never run
    if status != "used":
        inner = [command._replace(status=status) for command in inner]
    first, *rest = inner
    first = first._replace(
        operator=outer.operator,
        outputs=first.outputs + outer.outputs,
        inputs=first.inputs or outer.inputs,
        appends=first.appends or outer.appends,
    )
    return [first, *rest]

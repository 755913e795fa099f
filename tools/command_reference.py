"""Write the reference in docs/commands.md from the commands' own help: `python -m tools.command_reference`."""

import os
from argparse import SUPPRESS, Action, ArgumentParser
from pathlib import Path
from typing import Any, Self

import django
from django.core.management import get_commands, load_command_class

from config.launcher import COMMANDS, MORE_COMMANDS

PAGE = Path(__file__).parents[1] / "docs/commands.md"
MARKER = "<!-- `python -m tools.command_reference` writes the rest of this page. -->"


class ArgumentList:
    """Stands in for a parser, and lists what a command adds to it. The layout of --help varies between Pythons."""

    def __init__(self) -> None:
        self.actions: list[Action] = []
        self.notes: list[str] = []

    def add_argument(self, *names: str, **options: Any) -> None:
        if options.get("help") != SUPPRESS:
            self.actions.append(ArgumentParser().add_argument(*names, **options))

    def add_argument_group(self, title: str, description: str = "") -> Self:
        if description:
            self.notes.append(f"{title.capitalize()} flags: {description}")
        return self

    def add_mutually_exclusive_group(self) -> Self:
        return self


def spelling(action: Action) -> str:
    """Returns an argument as it is typed, such as `--since DAY` or `[PATH…]`."""
    value = "|".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
    if not action.option_strings:
        return {"?": f"[{value}]", "*": f"[{value}…]"}.get(str(action.nargs), value)
    flags = ", ".join(action.option_strings)
    return flags if action.nargs == 0 else f"{flags} {value}"


def argument_lines(name: str, actions: list[Action], described_under: dict[str, str]) -> list[str]:
    """Returns a line for each argument. Flags that an earlier command has described only link to that command."""
    lines = []
    shared: dict[str, list[str]] = {}
    for action in actions:
        line = f"- `{spelling(action)}`" + (f": {action.help}" if action.help else "")
        first_command = described_under.setdefault(line, name)
        if first_command != name and action.option_strings and action.help:
            shared.setdefault(first_command, []).extend(f"`{flag}`" for flag in action.option_strings)
        else:
            lines.append(line)
    return lines + [f"- {', '.join(flags)}: as for [{other}](#{other})" for other, flags in shared.items()]


def section(name: str, described_under: dict[str, str]) -> str:
    app = get_commands()[name]
    command = load_command_class(app, name)
    parts = [f"### {name}", command.help]
    if app.startswith("django."):
        return "\n\n".join([*parts, "This command is Django's own."])
    arguments = ArgumentList()
    command.add_arguments(arguments)
    examples = "".join(f"toldonce {example}\n" for example in command.examples or [name])
    parts.append(f"```sh\n{examples}```")
    lines = argument_lines(name, arguments.actions, described_under)
    return "\n\n".join(filter(None, [*parts, "\n".join(lines), *arguments.notes]))


def page() -> str:
    """Returns the whole page: the introduction that it has, and a section for each command."""
    parts = [PAGE.read_text().partition(MARKER)[0] + MARKER]
    described_under: dict[str, str] = {}
    for title, names in (COMMANDS | MORE_COMMANDS).items():
        parts += [f"## {title}", *(section(name, described_under) for name in names)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # these leave your own data folder alone
    django.setup()
    PAGE.write_text(page())

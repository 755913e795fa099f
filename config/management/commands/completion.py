from argparse import Action
from typing import Any

import shtab
from django.core.management import CommandParser, get_commands, load_command_class

from config.launcher import NAMES
from sessions_app.management import base


class FileCompletingParser(CommandParser):
    """Tells shtab to complete file names for the operands that are paths."""

    def add_argument(self, *names: Any, **options: Any) -> Action:
        action = super().add_argument(*names, **options)
        if names[0] in ("file", "path", "paths"):
            vars(action)["complete"] = shtab.FILE
        return action


class Command(base.PlainCommand):
    help = "Print a script that has your shell complete Toldonce's commands and flags."
    examples = (
        "completion bash > ~/.local/share/bash-completion/completions/toldonce",
        'completion zsh > "${fpath[1]}/_toldonce"',
        "completion fish > ~/.config/fish/completions/toldonce.fish",
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("shell", choices=["bash", "zsh", "fish"])

    def handle(self, shell: str, **options: Any) -> None:
        parser = FileCompletingParser(prog="toldonce")
        subparsers = parser.add_subparsers()
        for name in NAMES:
            command = load_command_class(get_commands()[name], name)
            subparser = subparsers.add_parser(name, help=command.help.partition(". ")[0])
            command.add_arguments(subparser)
            if isinstance(command, base.Command):
                base.add_database_flags(subparser)
        self.stdout.write(shtab.complete(parser, shell))

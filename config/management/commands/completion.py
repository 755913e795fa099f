from argparse import ArgumentParser
from typing import Any

import shtab
from django.core.management import CommandParser, get_commands, load_command_class

from config.launcher import NAMES
from sessions_app.management import base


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
        whole = ArgumentParser(prog="toldonce")
        commands = whole.add_subparsers()
        for name in NAMES:
            command = load_command_class(get_commands()[name], name)
            parser = command.create_parser("toldonce", name)
            for action in parser._actions:
                if action.dest in ("file", "path", "paths") and not action.option_strings:
                    vars(action)["complete"] = shtab.FILE
            commands.add_parser(name, parents=[parser], add_help=False, help=command.help.partition(". ")[0])
        self.stdout.write(shtab.complete(whole, shell))

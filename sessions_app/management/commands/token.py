from typing import Any

from django.core.management import CommandParser

from sessions_app.accounts.tokens import create_token
from sessions_app.management import base


class Command(base.Command):
    help = "Create a device token and print it. It is not shown again."
    examples = ("token sam-laptop --user sam",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="what to call the device")

    def handle(self, name: str, **options: Any) -> None:
        self.stdout.write(create_token(self.user, name))

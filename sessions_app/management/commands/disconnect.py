from typing import Any

from django.conf import settings
from django.core.management import CommandError

from sessions_app import claude_setup
from sessions_app.client import briefings
from sessions_app.client.state import State
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Remove the hooks, slash commands and MCP server from Claude Code. Kept sessions stay."

    def handle(self, **options: Any) -> None:
        try:
            claude_setup.uninstall()
        except claude_setup.Unreadable as error:
            raise CommandError(error) from None
        state = State(settings.DATA_DIR)
        state.remove("connection.json", "fault", *state.names("queue"), *state.names("guards"))
        briefings.drop_all(state)
        self.stdout.write("Disconnected from Claude Code.")

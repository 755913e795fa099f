from typing import Any

from django.core.management import CommandError

from sessions_app.client import briefings
from sessions_app.client.state import CONNECTION
from sessions_app.installation import claude_code
from sessions_app.installation.client_state import local_state
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Remove the hooks, slash commands and MCP server from Claude Code. Kept sessions stay."

    def handle(self, **options: Any) -> None:
        try:
            claude_code.uninstall()
        except claude_code.Unreadable as error:
            raise CommandError(error) from None
        state = local_state()
        state.remove(CONNECTION, "fault", *state.names("queue"), *state.names("guards"))
        briefings.drop_all(state)
        self.stdout.write("Disconnected from Claude Code.")

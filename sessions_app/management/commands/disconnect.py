from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from sessions_app.client.server import drop_copies
from sessions_app.client.state import CONNECTION
from sessions_app.client_state import local_state
from sessions_app.installers import choosing
from sessions_app.installers.settings_files import Unusable
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Remove the hooks, slash commands and MCP server from every agent. Kept sessions stay."
    examples = ("disconnect", "disconnect --agent gemini")

    def add_arguments(self, parser: CommandParser) -> None:
        choosing.add_flag(parser)

    def handle(self, agent: list[str] | None, **options: Any) -> None:
        chosen, faults = choosing.sound(choosing.named(agent) if agent else choosing.installed())
        for one in chosen:
            try:
                was_connected = one.is_connected()
                one.uninstall()
                self.stdout.write(
                    f"Disconnected from {one.name}." if was_connected else f"{one.name} was not connected."
                )
            except Unusable as error:
                faults.append(f"{one.name} is still connected: {error}")
        if not agent or not (faults or choosing.connected()):  # hooks that could not be removed now do nothing
            state = local_state()
            state.remove(CONNECTION, "fault", *state.names("queue"))
            drop_copies(state)
            for folder in Path(state.folder).glob("*/"):
                with suppress(OSError):  # it still holds something, such as how far each file was sent
                    folder.rmdir()
        if faults:
            raise CommandError("\n".join(faults))

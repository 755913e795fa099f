from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from sessions_app.client import saved_copies
from sessions_app.client.state import CONNECTION
from sessions_app.client_state import local_state
from sessions_app.installers import choosing
from sessions_app.installers.settings_files import SettingsFileError
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Remove the hooks, slash commands and MCP server from every agent. Kept sessions stay."
    examples = ("disconnect", "disconnect --agent gemini")

    def add_arguments(self, parser: CommandParser) -> None:
        choosing.add_flag(parser)

    def handle(self, agent: list[str] | None, **options: Any) -> None:
        chosen, faults = choosing.with_readable_settings(choosing.chosen(agent))
        for installer in chosen:
            try:
                was_connected = installer.is_connected()
                installer.uninstall()
                if was_connected:
                    self.stdout.write(f"Disconnected from {installer.name}.")
                else:
                    self.stdout.write(f"{installer.name} was not connected.")
            except SettingsFileError as error:
                faults.append(f"{installer.name} is still connected: {error}")
        # Without the saved connection, even hooks that could not be removed do nothing.
        if not agent or not (faults or choosing.connected()):
            state = local_state()
            state.remove(CONNECTION, "fault", *state.names("queue"), *state.names("watched"), *state.names("hits"))
            saved_copies.drop_all(state)
            for folder in Path(state.folder).glob("*/"):
                with suppress(OSError):  # it still holds something, such as how far each file was sent
                    folder.rmdir()
        if faults:
            raise CommandError("\n".join(faults))

from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import connection

from sessions_app import local_server
from sessions_app.client import briefings
from sessions_app.client_state import local_state
from sessions_app.database import backups, locks, migrating
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Replace everything with a backup, first saving what is there. Stop Toldonce before you do."
    examples = ("restore ~/toldonce.backup",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **options: Any) -> None:
        if not file.is_file():
            raise CommandError(f"No such file: {file}")
        if not (lock := locks.take_lock(local_server.lock_file())):
            raise CommandError("Toldonce is running. Stop it, then restore.")
        with lock, backups.staged(file) as replace:
            if kept := self._set_aside():
                self.stdout.write(f"What was here is saved in {kept}.")
            replace()
        state = local_state()
        state.remove(*state.names("cursors"))
        briefings.drop_all(state)
        self.stdout.write(f"Restored {file}. Start Toldonce, and run `toldonce connect` again.")

    def _set_aside(self) -> Path | None:
        if connection.vendor != "sqlite":
            migrating.ensure_migrated()
            backups.back_up(kept := migrating.safety_copy("before-restore"))
            return kept
        # Moved without being opened: it may be damaged, or a newer release's.
        current, kept = Path(connection.settings_dict["NAME"]), migrating.safety_copy("before-restore")
        for suffix in ("", "-wal", "-shm"):
            if (part := Path(f"{current}{suffix}")).exists():
                part.rename(f"{kept}{suffix}")
        return kept if kept.exists() else None

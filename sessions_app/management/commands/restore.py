from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from sessions_app import local_server
from sessions_app.client import saved_copies
from sessions_app.client_state import local_state
from sessions_app.common import locks
from sessions_app.database import backups, copies
from sessions_app.management import base


class Command(base.PlainCommand):
    help = f"Replace all data with a backup. Stop Toldonce first. The old data is kept for {copies.KEPT_DAYS} days."
    examples = ("restore ~/toldonce.backup",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **options: Any) -> None:
        if not file.is_file():
            raise CommandError(f"No such file: {file}")
        lock = locks.take_lock(local_server.lock_file())
        if not lock:
            raise CommandError("Toldonce is running. Stop it, then restore.")
        with lock:
            replaced = backups.restore(file)
        state = local_state()
        state.remove(*state.names("cursors"))
        saved_copies.drop_texts(state)
        if replaced:
            self.stdout.write(f"What was here is saved in {replaced}, for {copies.KEPT_DAYS} days.")
        self.stdout.write(f"Restored {file}. Start Toldonce, and run `toldonce connect` again.")

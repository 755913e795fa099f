from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from sessions_app.database import backups
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Save everything to one file. It is safe while Toldonce is running."
    examples = ("backup ~/toldonce.backup",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        base.add_local_flag(parser)

    def handle(self, file: Path, **options: Any) -> None:
        if file.exists():
            raise CommandError(f"{file} exists. Choose a new name, so that no backup is lost.")
        if not file.parent.is_dir():
            raise CommandError(f"There is no folder {file.parent}.")
        base.open_database(options["local"])
        backups.back_up(file)
        self.stdout.write(f"Saved everything to {file} ({file.stat().st_size / 1e6:,.1f} MB).")

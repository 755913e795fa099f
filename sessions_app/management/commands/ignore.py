import os
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from sessions_app.client import repository
from sessions_app.installation.client_state import local_state
from sessions_app.management import base
from sessions_app.projects import set_ignored_here


class Command(base.PlainCommand):
    help = "Keep a repository and its worktrees, or everything below a folder, out of Toldonce."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", nargs="?", type=Path, help="without one, list what is ignored")
        parser.add_argument("--undo", action="store_true", help="stop ignoring it")

    def handle(self, path: Path | None, undo: bool, **options: Any) -> None:
        state = local_state()
        if path is None and undo:
            raise CommandError("Name the folder to stop ignoring. `toldonce ignore` lists them.")
        if path is None:
            self.stdout.write("\n".join(state.ignored()) or "Nothing is ignored.")
            return
        folder = os.path.abspath(path.expanduser())
        if os.path.isfile(folder):
            raise CommandError(f"{folder} is a file. Name the repository's folder.")
        found = repository.resolve(folder)
        if found["root"] == str(Path.home()) != folder:  # a home kept in git is not what was meant
            found = {"root": folder, "main": folder, "remote": ""}
        before = state.ignored()
        set_ignored_here({found["root"], found["main"], os.path.realpath(found["main"]), found["remote"]}, not undo)
        if undo and state.ignored() == before:
            self.stdout.write(f"{found['main']} is not on the list, which `toldonce ignore` prints.")
        elif undo:
            self.stdout.write(f"No longer ignoring {found['main']}.")
        else:
            missing = "" if os.path.isdir(folder) else ", which does not exist now"
            self.stdout.write(f"Ignoring {found['main']}{missing}. `toldonce forget` removes what was already kept.")

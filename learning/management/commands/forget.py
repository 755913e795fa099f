import os
from typing import Any

from django.core.management import CommandError, CommandParser

from learning.text.formatting import counted
from learning.upkeep.forgetting import forget_calls, forget_project, forget_session
from sessions_app.database import copies
from sessions_app.management import base
from sessions_app.models import Project, Session


class Command(base.Command):
    help = "Remove a session or a project for good, with all that was learned from it. No rescan brings it back."
    examples = ("forget 4be1c2d0", "forget --project shop", "forget --calls-in ~/work/secret")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("session", nargs="?", metavar="SESSION", help="the id of the session to remove")
        parser.add_argument("--project", metavar="SLUG", help="remove this project and all its sessions")
        parser.add_argument(
            "--calls-in", metavar="FOLDER", help="remove the arguments and output of the tool calls in this folder"
        )

    def handle(self, session: str | None, project: str | None, calls_in: str | None, **options: Any) -> None:
        if sum(map(bool, (session, project, calls_in))) != 1:
            raise CommandError("Give either a session's id, --project SLUG or --calls-in FOLDER.")
        safety_copies = copies.safety_copies()
        if calls_in:
            folder = os.path.abspath(os.path.expanduser(calls_in))
            calls = counted(forget_calls(self.user, folder), "tool call")
            self.stdout.write(f"Forgot the arguments and output of {calls} in {folder}.")
        else:
            self._forget(self.session(session) if session else self.project(project))
        for copy in safety_copies:
            self.stdout.write(f"Also deleted {copy}, the copy from before an upgrade or a restore.")

    def _forget(self, found: Session | Project) -> None:
        if found.owner != self.user:
            raise CommandError(f"Only its owner can forget {found}.")
        if isinstance(found, Session):
            forget_session(found)
            self.stdout.write(f"Forgot session {found}.")
        else:
            count = found.sessions.count()
            forget_project(found)
            self.stdout.write(
                f"Forgot {found} and its {counted(count, 'session')}. `toldonce ignore` keeps new ones out."
            )

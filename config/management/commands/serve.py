from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connection

from config.processes.supervisor import become_supervisor
from config.processes.web import listen
from sessions_app import local_server
from sessions_app.accounts.tokens import local_user
from sessions_app.client_state import local_state
from sessions_app.common import locks
from sessions_app.database import migrating
from sessions_app.ingest.scanner import local_transcripts, nothing_found
from sessions_app.management import base
from sessions_app.models import User


class Command(base.PlainCommand):
    help = "Keep and learn from this machine's sessions, and serve the dashboard, until stopped."
    examples: tuple[str, ...] = ("serve", "serve --port 8700")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; by default, 127.0.0.1")
        parser.add_argument(
            "--port", type=int, help=f"by default, the port last used, or else {local_server.DEFAULT_PORT}"
        )

    def handle(self, host: str, port: int | None, **options: Any) -> None:
        if not (lock := locks.take_lock(local_server.lock_file())):
            raise CommandError(f"Toldonce is already running at {local_server.url()}. `toldonce open` signs you in.")
        if port is None:
            port = local_server.port()
        # The supervisor keeps the socket, so requests wait rather than fail while the web process restarts.
        with lock, listen(host, port) as listener:
            migrating.ensure_migrated()
            local_server.record_address(host, listener.getsockname()[1])
            self._greet(local_user())
            connection.close()
            become_supervisor(listener.fileno(), lock.fileno())

    def _greet(self, user: User) -> None:
        """Prints what comes before the sign-in link, which the web process prints once it can answer."""
        self._say(f"Toldonce {settings.VERSION} keeps its data in {settings.DATA_DIR}")
        if settings.SCAN and not user.projects.exists() and not local_transcripts():
            self._say(nothing_found())
        if not local_state().connection():
            self._say("To have new sessions briefed, run `toldonce connect` in another terminal.")

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()

import socket
from argparse import SUPPRESS
from typing import Any

from django.core.management import CommandParser

from config.processes.supervisor import exit_with_supervisor
from config.processes.web import listen, run_web
from sessions_app import local_server
from sessions_app.accounts.tokens import local_user
from sessions_app.database import migrating
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Run one web process, for a team's server."
    examples = ("web --host 0.0.0.0 --port 8653",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=local_server.DEFAULT_PORT)
        parser.add_argument("--socket", dest="inherited", type=int, help=SUPPRESS)  # from the supervisor

    def handle(self, host: str, port: int, inherited: int | None, **options: Any) -> None:
        exit_with_supervisor()
        if inherited:
            migrating.ensure_migrated()  # Toldonce may have been upgraded since `serve` began
            link = local_server.sign_in_link(local_user())
            run_web(socket.socket(fileno=inherited), f"Sign in (the link works once): {link}")
        else:
            listener = listen(host, port)
            migrating.ensure_migrated()
            local_server.record_address(host, port)
            run_web(listener)

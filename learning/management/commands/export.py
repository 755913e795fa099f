import sys
from typing import Any

import orjson
from django.core.management import CommandError, CommandParser
from django.utils.module_loading import import_string

from sessions_app.ingest import archive
from sessions_app.management import base


class Command(base.Command):
    help = "Print sessions, feedback, memories or one redacted transcript as JSON Lines."
    examples = ("export sessions | jq .summary_title", "export transcript 4be1c2d0 > session.jsonl")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("what", choices=["sessions", "feedback", "memories", "transcript"])
        parser.add_argument("id", nargs="?", help="the session, for a transcript")

    def handle(self, what: str, id: str | None, **options: Any) -> None:
        if (what == "transcript") != bool(id):
            raise CommandError("`export transcript` takes a session id, and the others take none.")
        if id:
            sys.stdout.buffer.writelines(archive.transcript(self.session(id)))
        else:
            rows = import_string(f"learning.api.{what}.export")(self.user)
            sys.stdout.buffer.writelines(orjson.dumps(row) + b"\n" for row in rows)

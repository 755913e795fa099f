import sys
from collections.abc import Iterator
from typing import Any

import orjson
from django.core.management import CommandError, CommandParser

from learning.management import everyday
from learning.management.arguments import add_scope
from learning.memories.memory_lists import for_review, with_evidence
from learning.memories.rules_files.exporting import export_rules
from learning.search.listing import listed_feedback, listed_sessions
from learning.serializers import FeedbackRow, MemoryRow, SessionRow
from sessions_app.ingest import archive
from sessions_app.models import User


class Command(everyday.Command):
    help = "Print a rules file; or sessions, feedback, memories or one redacted transcript as JSON Lines."
    examples = (
        "export rules > .toldonce/rules.toml",
        "export sessions | jq .summary_title",
        "export transcript 4be1c2d0 > session.jsonl",
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "what", choices=["rules", "sessions", "feedback", "memories", "transcript"], help="what to print"
        )
        parser.add_argument("id", nargs="?", help="the session's id, for a transcript")
        add_scope(parser)

    def handle(self, what: str, id: str | None, project: str | None, all_projects: bool, **options: Any) -> None:
        if (what == "transcript") != bool(id):
            raise CommandError("`export transcript` takes a session id, and the others take none.")
        if what == "rules":
            self.stdout.write(export_rules(self.user, None if all_projects else self.project(project)), ending="")
        elif project or all_projects:
            raise CommandError("--project and --all-projects go only with `export rules`.")
        elif self.token_user:
            raise CommandError("From a connected machine, only rules can be exported.")
        elif id:
            sys.stdout.buffer.writelines(archive.transcript(self.session(id)))
        else:
            sys.stdout.buffer.writelines(orjson.dumps(row) + b"\n" for row in exported_rows(self.user, what))


def exported_rows(user: User, what: str) -> Iterator[dict[str, Any]]:
    """Yields the sessions, feedback or memories that `user` may see, in the shape that the API gives them."""
    if what == "sessions":
        return map(SessionRow().to_representation, listed_sessions(user).iterator())
    if what == "feedback":
        return map(FeedbackRow().to_representation, listed_feedback(user).iterator())
    return map(MemoryRow().to_representation, with_evidence(user, for_review(user)).iterator(chunk_size=200))

from typing import Any

from django.core.management import CommandParser
from rich.text import Text

from learning.management import arguments, everyday
from learning.management.layout import hanging
from learning.management.session_lines import read_command, resume_command, short_ids
from learning.search.query import SearchHit, find
from learning.serializers import SearchResult
from learning.text.formatting import day, one_line


class Command(everyday.Command):
    help = "Find past sessions, in every project, by what was said in them."
    examples = ("search refunds off by a cent", "search '\"connection reset\"' --project . --since yesterday")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("words", nargs="*", metavar="WORDS", help="""'"a quoted phrase"' must occur as it is""")
        arguments.add_session_filters(parser, limit=10)
        arguments.add_json(parser)

    def handle(self, words: list[str], limit: int, **options: Any) -> None:
        results = find(self.user, " ".join(words), self.filters(options))
        hits = results[:limit]
        if options["json"]:
            self.print_json([self._row(hit) for hit in hits])
            return
        sids = short_ids(self.user, [hit.session for hit in hits])
        for hit in hits:
            self._print(hit, sids[hit.session.pk])
        if not hits:
            self.stdout.write("No session matches.")
        elif len(results) > limit:
            self.note(f"These are the best {len(hits)} of {len(results):,}. --limit N shows more.")

    def _row(self, hit: SearchHit) -> dict[str, Any]:
        return {**SearchResult(hit).data, "resume": resume_command(self.user, hit.session) or None}

    def _print(self, hit: SearchHit, sid: str) -> None:
        session = hit.session
        console = self.console
        facts = (day(session.ended_at), session.project.slug, session.git_branch, session.agent_name)
        console.print(one_line(hit.title, 100), style="bold")
        console.print("  " + one_line(" · ".join(filter(None, facts)), 400), style="dim")
        pieces = ((piece, "bold yellow" if marked else "") for piece, marked in hit.pieces)
        hanging(console, "  ", Text.assemble((f"{hit.role}: ", "dim"), *pieces))
        console.print(Text.assemble(("  read:   ", "dim"), (read_command(session, sid, hit.uuid), "cyan")))
        if resume := resume_command(self.user, session):
            console.print(f"  resume: {resume}", style="dim")
        console.print()

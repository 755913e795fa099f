from dataclasses import asdict
from typing import Any

from django.core.management import CommandParser
from rich.table import Table

from learning.management import everyday
from learning.management.arguments import add_days
from learning.reports import usage
from learning.text.formatting import compact, one_line
from sessions_app.common.agents import PROVIDERS


class Command(everyday.Command):
    help = "Show the tokens that your agents used, and their cost at list prices."
    examples = ("usage --since monday", "usage --by project --json")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--by", choices=usage.GROUPINGS, default="day", help="what to group the rows by (default: day)"
        )
        parser.add_argument("--project", metavar="SLUG", help="only this project; `.` is the current folder's")
        parser.add_argument("--agent", choices=PROVIDERS, default="", help="only this agent's sessions")
        add_days(parser)
        parser.add_argument("--json", action="store_true", help="print JSON with exact figures, for a program")

    def handle(self, by: str, project: str | None, agent: str, **options: Any) -> None:
        scope = self.project(project) if project else None
        lines = usage.usage(self.user, scope, agent, options["since"], options["until"])
        rows = usage.grouped(lines, by)
        total = usage.total(lines)
        if options["json"]:
            found = [{by: str(name)} | asdict(tokens) for name, tokens in rows]
            self.print_json({"rows": found, "total": asdict(total), "unpriced": usage.unpriced(lines)})
        elif not rows:
            self.stdout.write(f"No kept session has usage that matches. {self.history_advice}")
        else:
            self._print(by, [*rows, ("Total", total)])
            self.stdout.write(f"\n{usage.price_note(lines)}")

    def _print(self, by: str, rows: list[tuple[Any, usage.Tokens]]) -> None:
        table = Table(by.capitalize(), box=None, pad_edge=False)
        for heading in ("Requests", "Input", "Cached", "Output", "Cost"):
            table.add_column(heading, justify="right", no_wrap=True)
        for name, tokens in rows:
            counts = map(compact, (tokens.input_tokens, tokens.cached_tokens, tokens.output_tokens))
            table.add_row(one_line(str(name), 60), f"{tokens.requests:,}", *counts, tokens.price)
        table.rows[-1].style = "bold"
        self.console.print(table)

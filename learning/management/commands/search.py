from argparse import ArgumentTypeError
from dataclasses import fields
from datetime import date
from typing import Any

from django.core.management import CommandParser
from rich.text import Text

from learning.management import everyday
from learning.models.quality import QualityAnchor
from learning.search.filters import Filters
from learning.search.query import Hit, search
from learning.text.formatting import day, one_line


def iso_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date such as 2026-03-01") from None


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


class Command(everyday.Command):
    help = "Find past sessions, in every project, by what was said in them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("words", nargs="*", metavar="WORDS", help="""'"a quoted phrase"' must occur as it is""")
        parser.add_argument("--project", metavar="SLUG", help="only this project; . is the current folder's")
        parser.add_argument("--provider", metavar="NAME", help="only this agent's sessions")
        parser.add_argument("--branch", metavar="NAME", help="only sessions that worked on this branch")
        parser.add_argument("--since", type=iso_date, metavar="YYYY-MM-DD")
        parser.add_argument("--until", type=iso_date, metavar="YYYY-MM-DD")
        parser.add_argument("--file", metavar="PATH", help="part of the path of a file that was read or changed")
        parser.add_argument("--label", choices=QualityAnchor.Label.values, help="only sessions labelled so")
        parser.add_argument("--min-quality", type=share, metavar="0..1")
        parser.add_argument("--max-quality", type=share, metavar="0..1")
        parser.add_argument("--limit", type=int, default=10, metavar="N")

    def handle(self, words: list[str], limit: int, **options: Any) -> None:
        given = {field.name: value for field in fields(Filters) if (value := options[field.name]) is not None}
        if slug := given.get("project"):
            given["project"] = self.project(None if slug == "." else slug).slug
        hits = search(self.user, " ".join(words), Filters(**given), max(limit, 1))
        self.console.print(Text("\n\n").join(map(_shown, hits)) if hits else "No session matches.")


def _shown(hit: Hit) -> Text:
    session = hit.session
    facts = (day(session.ended_at), session.project.slug, session.git_branch, session.sid)
    return Text.assemble(
        (one_line(hit.title, 100), "bold"),
        ("\n" + one_line(" · ".join(filter(None, facts)), 400), "dim"),
        (f"\n{hit.role}: ", "dim"),
        *((piece, "bold yellow" if marked else "") for piece, marked in hit.pieces),
    )

"""Laying text out for a terminal. In a pipe nothing is wrapped or cut."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from learning.text.formatting import INVISIBLE, one_line


def hanging(console: Console, start: Text | str, body: Text | str, style: str = "") -> None:
    """Print `body` after `start`, with its further lines indented as far."""
    text = body if isinstance(body, Text) else Text("\n".join(INVISIBLE.sub("", body).splitlines()), style)
    for number, line in enumerate(text.wrap(console, max(console.width - len(start), 20))):
        line.rstrip()
        console.print(Text.assemble(" " * len(start) if number else start, line) if line or not number else "")


def table(console: Console, headings: Sequence[str], rows: Iterable[Sequence[object]], flexible: Sequence[str]) -> None:
    """Print one line a row. The `flexible` columns are cut to fit, and numbers are set to the right."""
    cells = [list(row) for row in rows]
    laid = Table(box=None, pad_edge=False, header_style="dim")
    for number, heading in enumerate(headings):
        laid.add_column(
            Text(heading.upper(), no_wrap=True),
            justify="right" if all(isinstance(row[number], int) for row in cells) else "left",
            no_wrap=heading not in flexible,
            style="" if number else "cyan",
        )
    for row in cells:
        laid.add_row(*(Text(one_line(str(cell), 300), no_wrap=True, overflow="ellipsis") for cell in row))
    with console.capture() as padded:
        console.print(laid)
    console.file.write("".join(line.rstrip() + "\n" for line in padded.get().splitlines()))

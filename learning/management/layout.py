"""Laying text out for a terminal. In a pipe nothing is wrapped or cut."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from learning.text.formatting import INVISIBLE, one_line


def hanging(console: Console, start: Text | str, body: Text | str, style: str = "") -> None:
    """Prints `body` after `start`, with a hanging indent: each further line begins under the first."""
    text = body if isinstance(body, Text) else Text("\n".join(INVISIBLE.sub("", body).splitlines()), style)
    indent = " " * len(start)
    for number, line in enumerate(text.wrap(console, max(console.width - len(start), 20))):
        line.rstrip()
        if number == 0:
            console.print(Text.assemble(start, line))
        else:
            console.print(Text.assemble(indent, line) if line else "")


def table(console: Console, headings: Sequence[str], rows: Iterable[Sequence[object]], flexible: Sequence[str]) -> None:
    """Prints each row on one line. The `flexible` columns are cut to fit, and numbers are aligned right."""
    cells = [list(row) for row in rows]
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for number, heading in enumerate(headings):
        grid.add_column(
            Text(heading.upper(), no_wrap=True),
            justify="right" if all(isinstance(row[number], int) for row in cells) else "left",
            no_wrap=heading not in flexible,
            style="" if number else "cyan",
        )
    for row in cells:
        grid.add_row(*(Text(one_line(str(cell), 300), no_wrap=True, overflow="ellipsis") for cell in row))
    with console.capture() as padded:
        console.print(grid)
    console.file.write("".join(line.rstrip() + "\n" for line in padded.get().splitlines()))

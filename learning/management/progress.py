import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes the number done and the number left, and draws a bar if there is a terminal.

    No thread does the drawing, since `parallel_map` can fork only while there is no other thread.
    """
    console = Console(stderr=True)
    drawn_at = 0.0

    def show(done: int, left: int) -> None:
        nonlocal drawn_at
        bar.update(task, completed=done, total=done + left)
        if time.monotonic() - drawn_at > 0.1:
            drawn_at = time.monotonic()
            bar.refresh()

    with Progress(console=console, transient=True, auto_refresh=False, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield show

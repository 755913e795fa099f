import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of the number done and the number left. It shows only on a terminal.

    It is drawn by that function and not by a thread, since the work forks only where there is no other thread.
    """
    console, drawn_at = Console(stderr=True), 0.0

    def show(done: int, left: int) -> None:
        nonlocal drawn_at
        if due := time.monotonic() - drawn_at > 0.1:
            drawn_at = time.monotonic()
        bar.update(task, completed=done, total=done + left, refresh=due)

    with Progress(console=console, transient=True, auto_refresh=False, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield show

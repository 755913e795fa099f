"""Using a second core for a command's long run of independent steps."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from django.db import connection, connections

from sessions_app.installation import local_server

Item = TypeVar("Item")
Result = TypeVar("Result")
PROCESSES = 2  # more would only queue for SQLite's one writer, and keep the server's writes waiting
WORTHWHILE = 100


def spread(step: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`step` of each item, roughly in order. A server's threads, and macOS, cannot safely fork, and go one by one."""
    may_fork = sys.platform == "linux" and threading.current_thread() is threading.main_thread()
    if len(items) < WORTHWHILE or not may_fork or connection.in_atomic_block or _spare_cores() < PROCESSES:
        yield from map(step, items)
        return
    connections.close_all()
    # Ctrl-C is left to the parent, which then ends the pool.
    with multiprocessing.get_context("fork").Pool(PROCESSES, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.imap_unordered(step, items)
        pool.close()
        pool.join()


def _spare_cores() -> int:
    """A running server is left two, since hooks wait for its answers while its worker learns."""
    return (os.cpu_count() or 1) - 2 * local_server.is_running()

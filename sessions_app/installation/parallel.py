"""Using a second core for a command's long run of independent steps."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from django.db import connection, connections

from sessions_app.installation import local_server

Item = TypeVar("Item")
Result = TypeVar("Result")
PROCESSES = 2  # more would only queue for SQLite's one writer, and keep the server's writes waiting
WORTHWHILE = 100
CPU_LIMIT = Path("/sys/fs/cgroup/cpu.max")  # a container's: "150000 100000" is 1.5 cores, "max 100000" no limit


def spread(step: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`step` of each item, roughly in order. On macOS, or beside another thread, it goes one by one.

    A fork copies any lock that another thread holds, and nothing in the copy would ever release it.
    """
    may_fork = sys.platform == "linux" and threading.active_count() == 1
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
    return usable_cores() - 2 * local_server.is_running()


def usable_cores() -> int:
    """Returns how many cores this process may keep busy on Linux, which in a container is not all of the machine's."""
    cores = len(os.sched_getaffinity(0))
    quota, period = CPU_LIMIT.read_text().split() if CPU_LIMIT.exists() else ("max", "")
    return cores if quota == "max" else min(cores, max(1, int(quota) // int(period)))

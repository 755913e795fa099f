"""Using the machine's other cores for a long run of independent steps."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import django
from django.conf import settings
from django.db import connection, connections

from sessions_app.database.locks import take_lock

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_PROCESSES = 6  # each may hold the embedding model, and more would only queue for SQLite's one writer
CPU_LIMIT = Path("/sys/fs/cgroup/cpu.max")  # a container's: "150000 100000" is 1.5 cores, "max 100000" no limit


def spread(step: Callable[[Item], Result], items: Sequence[Item], enough: int, extra: int = 0) -> Iterator[Result]:
    """`step` of each item, started in order, in a process for each core and `extra` more. It must be importable.

    It goes one by one with fewer than `enough` items, while another process is using the cores, and inside a
    transaction, which others cannot see.
    """
    processes = min(cores + extra, MAX_PROCESSES) if (cores := usable_cores()) > 1 else 1
    is_worthwhile = len(items) >= enough and processes > 1 and not connection.in_atomic_block
    if not is_worthwhile or not (lock := take_lock(settings.DATA_DIR / "cores.lock")):
        yield from map(step, items)
        return
    # A fork starts at once, but it is unsafe on macOS, and it copies any lock that another thread holds.
    may_fork = sys.platform == "linux" and threading.active_count() == 1
    connections.close_all()
    context = multiprocessing.get_context("fork" if may_fork else "spawn")
    pool = ProcessPoolExecutor(processes, context, _start, (settings.DATABASES, gc.get_threshold()))
    try:
        for done in as_completed([pool.submit(step, item) for item in items]):
            yield done.result()
    except BrokenProcessPool as error:
        raise OSError("A helper process was killed, perhaps for lack of memory. Run this again to go on.") from error
    finally:
        with lock:
            pool.shutdown(cancel_futures=True)


def usable_cores() -> int:
    """Returns how many cores this process may keep busy, which in a container is not all of the machine's."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota, period = CPU_LIMIT.read_text().split() if CPU_LIMIT.exists() else ("max", "")
    return cores if quota == "max" else min(cores, max(1, int(quota) // int(period)))


def _start(databases: dict[str, Any], collecting: tuple[int, int, int]) -> None:
    """Set a new process up like its parent."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it with no traceback
    os.nice(2)  # hooks wait for the web process, and nobody for this one
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(*collecting)
    settings.DATABASES = databases
    django.setup()


def _end_with_parent() -> None:
    """A process whose parent was killed would otherwise wait for steps for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

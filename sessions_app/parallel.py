"""Using the machine's other cores for many independent pieces of work."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import django
from django.conf import settings
from django.db import connection, connections

from sessions_app.common.locks import take_lock

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_PROCESSES = 6  # each may hold the embedding model, and more would only queue for SQLite's one writer
CPU_LIMIT = Path("/sys/fs/cgroup/cpu.max")  # a container's: "150000 100000" is 1.5 cores, "max 100000" no limit


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], min_items: int, extra_processes: int = 0
) -> Iterator[Result]:
    """Yields `function(item)` for each item as it finishes, from a pool with a process for each core.

    `function` must be importable. No pool is used for fewer than `min_items` items, while another pool has the cores,
    or inside a transaction, whose rows other processes cannot see.
    """
    cores = usable_cores()
    processes = min(cores + extra_processes, MAX_PROCESSES)
    is_worthwhile = len(items) >= min_items and cores > 1 and processes > 1 and not connection.in_atomic_block
    lock = take_lock(settings.DATA_DIR / "cores.lock") if is_worthwhile else None
    if not lock:
        yield from map(function, items)
        return
    with lock, _process_pool(processes) as pool:
        for finished in as_completed([pool.submit(function, item) for item in items]):
            yield finished.result()


def usable_cores() -> int:
    """Returns how many cores this process may keep busy, which in a container is not all of the machine's."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota, period = CPU_LIMIT.read_text().split() if CPU_LIMIT.exists() else ("max", "")
    return cores if quota == "max" else min(cores, max(1, int(quota) // int(period)))


@contextmanager
def _process_pool(size: int) -> Iterator[ProcessPoolExecutor]:
    # A fork need not load Django again, but it is unsafe on macOS, and it copies any lock that another thread holds.
    may_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if may_fork else "spawn")
    connections.close_all()
    with _safe_import_path():
        pool = ProcessPoolExecutor(size, context, _set_up_helper, (settings.DATABASES,))
        try:
            yield pool
        except BrokenProcessPool as error:
            message = "A helper process was killed, perhaps for lack of memory. Run this again to go on."
            raise OSError(message) from error
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _safe_import_path() -> Iterator[None]:
    """Keeps spawned processes from importing files in the current folder, such as a repository's own signal.py."""
    before = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        os.environ["PYTHONSAFEPATH"] = before  # Python takes an empty value as none


def _set_up_helper(databases: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it with no traceback
    os.nice(2)  # hooks wait for the web process, and nobody for this one
    threading.Thread(target=_end_with_parent, daemon=True).start()
    settings.DATABASES = databases
    django.setup()


def _end_with_parent() -> None:
    """Ends this helper when its parent is killed. It would otherwise wait for work for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

"""File locks, by which the processes that share a data folder take turns. A lock ends when its file is closed."""

import fcntl
from os import PathLike
from typing import IO


def take_lock(path: str | PathLike[str]) -> IO[str] | None:
    """Locks the file and returns it, or returns None at once if another process holds the lock."""
    file = open(path, "a")  # noqa: SIM115
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def wait_for_lock(path: str | PathLike[str]) -> IO[str]:
    """Locks the file and returns it, waiting for as long as another process holds the lock."""
    file = open(path, "a")  # noqa: SIM115
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def is_locked(path: str | PathLike[str]) -> bool:
    with open(path, "a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False

"""Small writes that a read must not wait for, such as noting that a device was heard."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from django.db import close_old_connections

_writer: ThreadPoolExecutor | None = None


def start() -> None:
    """Sends later writes to a background thread. The web process calls this; elsewhere they happen at once."""
    global _writer
    _writer = ThreadPoolExecutor(1, "deferred")


def defer(write: Callable[[], object]) -> None:
    if _writer:
        _writer.submit(_run, write)
    else:
        write()


def _run(write: Callable[[], object]) -> None:
    try:
        close_old_connections()
        write()
    except Exception:
        logging.getLogger(__name__).exception("A deferred write failed")

"""Small writes that a read must not wait for, such as noting that a device was heard."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from django.core.signals import request_finished, request_started
from django.db import close_old_connections

_writer: ThreadPoolExecutor | None = None
_request = threading.local()  # `writes`: those that wait for this thread's answer to be sent


def start() -> None:
    """Called by the web process. Elsewhere nobody is waiting, and the writes happen at once."""
    global _writer
    _writer = ThreadPoolExecutor(1, "deferred")
    request_started.connect(_hold)
    request_finished.connect(_release)


def finish() -> None:
    """Wait for the writes that have been handed over."""
    if _writer:
        _writer.submit(int).result()


def defer(write: Callable[[], object]) -> None:
    if hasattr(_request, "writes"):
        _request.writes.append(write)
    elif _writer:
        _writer.submit(_run, write)
    else:
        write()


def _hold(**_: object) -> None:
    """Python runs one thread at a time, so a write that began at once would still delay the answer."""
    vars(_request).setdefault("writes", [])


def _release(**_: object) -> None:
    for write in vars(_request).pop("writes", []):
        defer(write)


def _run(write: Callable[[], object]) -> None:
    try:
        close_old_connections()
        write()
    except Exception:
        logging.getLogger(__name__).exception("A deferred write failed")

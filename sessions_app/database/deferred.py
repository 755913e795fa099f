"""Small writes that a read must not wait for, such as noting that a device was heard."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

from django.core.signals import request_finished, request_started
from django.db import close_old_connections

Write = Callable[[], object]

_writer = ThreadPoolExecutor(1, "deferred")
_held: ContextVar[list[Write] | None] = ContextVar("held", default=None)  # of the request that is being answered


def start() -> None:
    """Has each request's writes done in a background thread. The web process calls this.

    They begin once the answer is sent, since two threads that run Python at once each take twice as long.
    """
    request_started.connect(_hold)
    request_finished.connect(_release)


def defer(write: Write) -> None:
    """Does `write` after the request that the web process is answering. Anywhere else, does it at once."""
    if (held := _held.get()) is None:
        write()
    else:
        held.append(write)


def _hold(**_: object) -> None:
    _held.set([])


def _release(**_: object) -> None:
    for write in _held.get() or ():
        _writer.submit(_run, write)
    _held.set(None)


def _run(write: Write) -> None:
    try:
        close_old_connections()
        write()
    except Exception:
        logging.getLogger(__name__).exception("A deferred write failed")

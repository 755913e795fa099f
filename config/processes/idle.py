"""Giving memory back while nothing happens."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery.signals import task_postrun, task_prerun
from django.core.signals import request_started

IDLE_SECONDS = 120
WEB_IDLE_SECONDS = 600  # longer than most turns, since the prompt that finds no embedder is matched by words alone
_changing = threading.Lock()
_running: set[str] = set()
_worked_at: float | None = None


@task_prerun.connect
def _started(task_id: str, **_: object) -> None:
    with _changing:
        _running.add(task_id)


@task_postrun.connect
def _finished(task_id: str, task: Any, **_: object) -> None:
    with _changing:
        _running.discard(task_id)
        if task.name in ("learning.tasks.work", "learning.tasks.prepare"):
            note_work()


def note_work() -> None:
    """Note that this worker has loaded more than waiting for work takes."""
    global _worked_at
    _worked_at = time.monotonic()


def replace_when_idle(command: list[str]) -> None:
    """Run `command` in this worker's place once it has worked and gone idle, which frees some 200 MB."""
    while True:
        time.sleep(IDLE_SECONDS / 20)
        with _changing:
            if _worked_at and not _running and time.monotonic() - _worked_at > IDLE_SECONDS:
                os.execv(command[0], command)


def when_unvisited(act: Callable[[], object]) -> None:
    """Call `act` once, when this web process has had requests and then none for a while. Health checks do not count."""
    visited_at = float("inf")

    def note_visit(environ: dict[str, Any], **_: object) -> None:
        nonlocal visited_at
        if environ["PATH_INFO"] != "/healthz":
            visited_at = time.monotonic()

    def wait() -> None:
        while time.monotonic() - visited_at < WEB_IDLE_SECONDS:
            time.sleep(WEB_IDLE_SECONDS / 100)
        act()

    request_started.connect(note_visit, weak=False)
    threading.Thread(target=wait, daemon=True).start()


def unload_when_idle() -> None:
    """Drop the embedder whenever it goes unused. This is for a web process that is still visited, or unsupervised."""
    from learning.encoders import embeddings

    while True:
        time.sleep(WEB_IDLE_SECONDS / 20)
        model = embeddings.embedder() if "onnxruntime" in sys.modules else None  # even looking for it takes 3 MB
        if isinstance(model, embeddings.LocalEmbedder) and model.unload(WEB_IDLE_SECONDS):
            trim()


def trim() -> None:
    """Give freed memory back to the system."""
    with suppress(AttributeError):  # only glibc has this, or needs it
        ctypes.CDLL(None).malloc_trim(0)

"""Giving memory back while nothing happens."""

import ctypes
import os
import threading
import time
from contextlib import suppress
from typing import Any

from celery.signals import task_postrun, task_prerun

from learning.encoders import embeddings

IDLE_SECONDS = 120
MODEL_IDLE_SECONDS = 600  # longer than most turns, since the prompt that finds it unloaded is matched by words alone
_changing = threading.Lock()
_running: set[str] = set()
_learned_at: float | None = None


@task_prerun.connect
def _started(task_id: str, **_: object) -> None:
    with _changing:
        _running.add(task_id)


@task_postrun.connect
def _finished(task_id: str, task: Any, **_: object) -> None:
    global _learned_at
    with _changing:
        _running.discard(task_id)
        if task.name == "learning.tasks.work":
            _learned_at = time.monotonic()


def exit_when_idle() -> None:
    """End this worker once it has learned and gone idle, which frees some 200 MB. The supervisor starts another."""
    while True:
        time.sleep(IDLE_SECONDS / 20)
        with _changing:
            if _learned_at and not _running and time.monotonic() - _learned_at > IDLE_SECONDS:
                os._exit(0)


def unload_when_idle() -> None:
    """Drop the embedder whenever it goes unused. The web process itself must stay up for the hooks."""
    while True:
        time.sleep(MODEL_IDLE_SECONDS / 20)
        model = embeddings.embedder()
        if isinstance(model, embeddings.LocalEmbedder) and model.unload(MODEL_IDLE_SECONDS):
            with suppress(AttributeError):  # only glibc has this, or needs it
                ctypes.CDLL(None).malloc_trim(0)

"""Giving memory back while nothing happens."""

import ctypes
import os
import threading
import time
from contextlib import suppress
from typing import Any, NoReturn

from celery.signals import task_postrun, task_prerun

WORKER_IDLE_SECONDS = 120
EMBEDDER_IDLE_SECONDS = 600  # longer than most turns, since a prompt that finds no embedder is matched by words alone
LEARNING_TASK = "learning.tasks.work"  # the task that loads models, and so makes a worker large


class WorkerActivity:
    """Follows this worker's tasks, to end the process once it has learned something and then gone idle."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[str] = set()
        self._learned_at: float | None = None
        task_prerun.connect(self._task_started, weak=False)
        task_postrun.connect(self._task_finished, weak=False)

    def is_idle(self) -> bool:
        if self._running or self._learned_at is None:
            return False
        return time.monotonic() - self._learned_at > WORKER_IDLE_SECONDS

    def exit_when_idle(self) -> NoReturn:
        """Ends the process between tasks. The supervisor starts a new worker, which holds no model."""
        while True:
            time.sleep(WORKER_IDLE_SECONDS / 20)
            with self._lock:
                if self.is_idle():
                    os._exit(0)

    def _task_started(self, task_id: str, **_: object) -> None:
        with self._lock:
            self._running.add(task_id)

    def _task_finished(self, task_id: str, task: Any, **_: object) -> None:
        with self._lock:
            self._running.discard(task_id)
            if task.name == LEARNING_TASK:
                self._learned_at = time.monotonic()


def unload_embedder_when_idle() -> NoReturn:
    """Frees the embedding model whenever it goes unused. The next search loads it again."""
    from learning.encoders import embeddings  # here, since a worker should load NumPy only when it has work

    while True:
        time.sleep(EMBEDDER_IDLE_SECONDS / 20)
        embedder = embeddings.embedder()
        if isinstance(embedder, embeddings.LocalEmbedder) and embedder.unload(EMBEDDER_IDLE_SECONDS):
            _return_freed_memory()


def _return_freed_memory() -> None:
    with suppress(AttributeError):  # only glibc has this function, and only glibc holds on to freed memory
        ctypes.CDLL(None).malloc_trim(0)

"""Giving memory back. A worker that has learned holds some 200 MB of models, which only ending it frees."""

import os
import threading
import time
from typing import Any

from celery.signals import task_postrun, task_prerun

IDLE_SECONDS = 120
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
    """Between tasks, once it has learned something and then had nothing to learn. The supervisor starts another."""
    while True:
        time.sleep(IDLE_SECONDS / 20)
        with _changing:
            if _learned_at and not _running and time.monotonic() - _learned_at > IDLE_SECONDS:
                os._exit(0)

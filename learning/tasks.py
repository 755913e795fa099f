"""Celery's tasks. Each looks for its work in the database, so a lost or repeated message does no harm."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task
from django.conf import settings

from learning import downloads, jobs
from learning.stages import LANES
from sessions_app import scanner
from sessions_app.accounts import local_user
from sessions_app.models import Heartbeat

HEARTBEAT_SECONDS = 30
_slots = {name: threading.Semaphore(width) for name, width in (LANES | {"scan": 1, "prepare": 1}).items()}
_downloading = threading.Event()
_last_heartbeat = float("-inf")


@contextmanager
def _slot(name: str) -> Iterator[bool]:
    taken = _slots[name].acquire(blocking=False)
    try:
        yield taken
    finally:
        if taken:
            _slots[name].release()


@shared_task
def dispatch() -> None:
    global _last_heartbeat
    if time.monotonic() - _last_heartbeat > HEARTBEAT_SECONDS:
        Heartbeat.record("worker", version=settings.VERSION)
        jobs.release_dead()
        _last_heartbeat = time.monotonic()
    jobs.notice_changes()
    if jobs.waiting(LANES).exists():
        for lane, width in LANES.items():
            for _ in jobs.waiting([lane])[:width]:
                work.apply_async((lane,), expires=60)


@shared_task
def work(lane: str) -> None:
    """Run a lane's jobs, claiming one at a time, until none is due."""
    if lane != "quick" and _downloading.is_set():
        return
    with _slot(lane) as free:
        while free and (job := jobs.claim(jobs.waiting([lane]))):
            jobs.run(job)


@shared_task
def prepare() -> None:
    """At start, and now and then: fetch what is missing, and redo what older code or another model derived."""
    with _slot("prepare") as free:
        if free:
            _downloading.set()  # or a first history would be learned by words, and then all over again
            try:
                downloads.fetch_missing()
            finally:
                _downloading.clear()
            jobs.notice_upgrades()


@shared_task
def rescan() -> None:
    shown = 0.0

    def show(report: scanner.Scan, last: bool = False) -> None:
        nonlocal shown
        if last or time.monotonic() - shown > 0.5:
            shown = time.monotonic()
            counts = {"found": report.found, "done": report.done, "total": report.total}
            Heartbeat.record("import", **counts, unreadable=report.unreadable[:20])

    with _slot("scan") as free:
        if free and settings.SCAN:
            show(scanner.scan(local_user(), [scanner.default_folder()], show), last=True)

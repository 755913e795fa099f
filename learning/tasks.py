"""Celery's tasks. Each looks for its work in the database, so a lost or repeated message does no harm.

Their names are stored in beat's table on users' machines, so they are pinned and must not change.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task
from django.conf import settings
from django.utils import timezone

from learning.cleaning import clean_stored
from learning.encoders import downloads
from learning.jobs import clock, queue
from learning.jobs.stages import LANES
from learning.memories.typed import drop_old_words
from learning.merging import join_strays, tidy_projects
from learning.reports.digest.delivery import deliver_due
from sessions_app.accounts.tokens import local_user
from sessions_app.ingest import scanner
from sessions_app.models import Heartbeat, User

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


@shared_task(name="learning.tasks.dispatch")
def dispatch() -> None:
    global _last_heartbeat
    if time.monotonic() - _last_heartbeat > HEARTBEAT_SECONDS:
        if Heartbeat.objects.filter(name="worker", at__gt=timezone.now()).exists():
            clock.shorten_waits()
        Heartbeat.record("worker", version=settings.VERSION)
        queue.release_dead()
        drop_old_words()
        _last_heartbeat = time.monotonic()
    queue.notice_changes()
    if queue.waiting(LANES).exists():
        for lane, width in LANES.items():
            for _ in queue.waiting([lane])[:width]:
                work.apply_async((lane,), expires=60)


@shared_task(name="learning.tasks.work")
def work(lane: str) -> None:
    """Run a lane's jobs, claiming one at a time, until none is due."""
    if lane != "quick" and _downloading.is_set():
        return
    with _slot(lane) as free:
        while free and (job := queue.claim(queue.waiting([lane]))):
            queue.run(job)


@shared_task(name="learning.tasks.prepare")
def prepare() -> None:
    """At start, and now and then: fetch what is missing, and redo what older code or another model derived."""
    with _slot("prepare") as free:
        if free:
            _downloading.set()  # or a first history would be learned by words, and then all over again
            try:
                clean_stored()
                downloads.fetch_missing()
            finally:
                _downloading.clear()
            clock.shorten_waits()  # a command may have run by a fast clock, and left no heartbeat
            queue.notice_upgrades()


@shared_task(name="learning.tasks.rescan")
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
            show(scanner.scan(local_user(), scanner.local_transcripts(), show), last=True)
        for user in User.objects.exclude(projects=None) if free else []:  # uploads bring strays too
            (tidy_projects if user == local_user() else join_strays)(user)


@shared_task(name="learning.digest.tasks.send_digests")
def send_digests() -> None:
    deliver_due(timezone.now())

"""Celery's tasks. Each looks for its work in the database, so a lost or repeated message does no harm.

Their names are stored in beat's table on users' machines, so they are pinned and must not change.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task
from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from learning.jobs import clock, queue
from learning.jobs.catch_up import ENOUGH_STEPS, backlog, run_steps
from learning.jobs.stages import LANES, Wave
from learning.memories.typed import drop_old_words
from learning.models.jobs import Job
from learning.reports.digest.delivery import deliver_due
from learning.upkeep.cleaning import clean_stored
from learning.upkeep.merging import join_unidentified, tidy_projects
from sessions_app.accounts.tokens import local_user
from sessions_app.ingest import scanner
from sessions_app.models import Heartbeat, User

HEARTBEAT_SECONDS = 30
_slots = {name: threading.Semaphore(width) for name, width in (LANES | {"scan": 1, "prepare": 1, "backlog": 1}).items()}
_cleaning, _downloading, _scanning = threading.Event(), threading.Event(), threading.Event()
_last_heartbeat = float("-inf")


@contextmanager
def _slot(name: str) -> Iterator[bool]:
    taken = _slots[name].acquire(blocking=False)
    try:
        yield taken
    finally:
        if taken:
            _slots[name].release()


@contextmanager
def _during(flag: threading.Event) -> Iterator[None]:
    flag.set()
    try:
        yield
    finally:
        flag.clear()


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
    if _cleaning.is_set() or (lane != "quick" and _downloading.is_set()):
        return
    with _slot(lane) as free:
        while free and (job := queue.claim(_ready(lane))):
            queue.run(job)


def _ready(lane: str) -> QuerySet[Job]:
    """A lane's jobs. The slow work on a history waits until that can be searched and briefed from."""
    behind = lane == "slow" and (_scanning.is_set() or queue.waiting(["quick"]).exists())
    return queue.waiting([lane]).filter(queue.IS_LIVE if behind else Q())


@shared_task(name="learning.tasks.prepare")
def prepare() -> None:
    """At start, and now and then: fetch what is missing, and redo what older code or another model derived."""
    with _slot("prepare") as free:
        if free:
            with _during(_downloading):  # or a first history would be learned by words, and then all over again
                with _during(_cleaning):  # or a secret could be indexed again just before it is redacted
                    clean_stored()
                from learning.encoders import downloads  # only now, since an idle worker should not hold NumPy

                downloads.fetch_missing()
            clock.shorten_waits()  # a command may have run by a fast clock, and left no heartbeat
            queue.notice_upgrades()
    _share_out_backlog()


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
            with _during(_scanning):
                show(scanner.scan(local_user(), scanner.local_transcripts(), show), last=True)
        for user in User.objects.exclude(projects=None) if free else []:  # uploads bring unidentified projects too
            (tidy_projects if user == local_user() else join_unidentified)(user)
    _share_out_backlog()


def _share_out_backlog() -> None:
    """Have other cores help with a long history. The lanes go on serving live sessions, and keep the memories."""
    with _slot("backlog") as free:
        if free and not _downloading.is_set() and not _scanning.is_set():
            queue.notice_changes()
            for wave in (Wave.WORDS, Wave.TURNS, Wave.THE_REST):
                if len(steps := backlog(Q(), wave)) >= ENOUGH_STEPS:
                    list(run_steps(steps, wave))


@shared_task(name="learning.digest.tasks.send_digests")
def send_digests() -> None:
    deliver_due(timezone.now())

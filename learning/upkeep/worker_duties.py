"""What a worker does when Celery calls on it, and which of those things wait for one another."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.conf import settings
from django.db.models import Q, QuerySet

from learning.jobs import queue, runner
from learning.jobs.stages import LANES, Wave
from learning.memories.typed import drop_old_words
from learning.models.jobs import Job
from learning.upkeep.cleaning import clean_stored
from learning.upkeep.clock import clamp_future_dates
from learning.upkeep.merging import join_unidentified, tidy_projects
from sessions_app.accounts.tokens import local_user
from sessions_app.database import copies
from sessions_app.ingest import scanner
from sessions_app.models import Heartbeat, User

HEARTBEAT_SECONDS = 30
_last_heartbeat = float("-inf")
_lane_slots = {lane: threading.Semaphore(width) for lane, width in LANES.items()}
# Each lock is held while one of this worker's threads does that thing.
_cleaning = threading.Lock()
_preparing = threading.Lock()
_scanning = threading.Lock()
_helping = threading.Lock()


def find_work() -> list[str]:
    """Does the regular chores, then returns a lane's name for each of its jobs that could start now."""
    global _last_heartbeat
    if time.monotonic() - _last_heartbeat > HEARTBEAT_SECONDS:
        Heartbeat.record("worker", version=settings.VERSION)
        clamp_future_dates()
        queue.release_dead()
        drop_old_words()
        _last_heartbeat = time.monotonic()
    queue.notice_changes()
    if not queue.waiting(LANES).exists():
        return []
    return [lane for lane, width in LANES.items() for _ in queue.waiting([lane]).values("id")[:width]]


def drain_lane(lane: str) -> None:
    """Runs a lane's jobs until none is ready, unless enough threads are doing so already."""
    if _cleaning.locked():  # a secret could be indexed again just before it is redacted
        return
    if _preparing.locked() and lane != "quick":  # a history would be learned without the model, and again with it
        return
    with _if_free(_lane_slots[lane]) as acquired:
        if acquired:
            runner.drain(partial(_ready_jobs, lane))


def prepare_to_learn() -> None:
    """Redacts what older code stored, downloads what is missing, and asks for outdated learning to be redone."""
    from learning.encoders import downloads  # imported late, since an idle worker should not hold NumPy

    copies.clear_away()
    with _if_free(_preparing) as acquired:
        if acquired:
            with _cleaning:
                clean_stored()
            downloads.fetch_missing()
            queue.notice_upgrades()


def scan_transcripts() -> None:
    """Imports this machine's new transcripts, and merges the projects that turn out to be one."""
    with _if_free(_scanning) as acquired:
        if not acquired:
            return
        if settings.SCAN:
            _scan_and_record_progress()
        for user in User.objects.exclude(projects=None):  # uploads bring unidentified projects too
            if user == local_user():
                tidy_projects(user)
            else:
                join_unidentified(user)


def help_with_backlog() -> None:
    """Puts the other cores to work on a long history, while the lanes go on serving live sessions."""
    with _if_free(_helping) as acquired:
        if not acquired or _preparing.locked() or _scanning.locked():
            return
        queue.notice_changes()
        for wave in Wave:
            is_long = runner.waiting_in(runner.in_wave(wave)).count() >= runner.WORTH_HELPERS
            if is_long and wave != Wave.MEMORIES:  # those must run one at a time, so they are left to their lane
                list(runner.drain_wave(wave, Q()))


def _ready_jobs(lane: str) -> QuerySet[Job]:
    """Returns a lane's waiting jobs. Slow work on a history is held back until that can be searched and briefed."""
    jobs = queue.waiting([lane])
    if lane == "slow" and (_scanning.locked() or queue.waiting(["quick"]).exists()):
        return jobs.filter(live=True)
    return jobs


def _scan_and_record_progress() -> None:
    recorded_at = float("-inf")

    def record(report: scanner.Scan) -> None:
        nonlocal recorded_at
        recorded_at = time.monotonic()
        counts = {"found": report.found, "done": report.done, "total": report.total}
        Heartbeat.record("import", **counts, unreadable=report.unreadable[:20])

    def record_now_and_then(report: scanner.Scan) -> None:
        if time.monotonic() - recorded_at > 0.5:
            record(report)

    record(scanner.scan(local_user(), scanner.local_transcripts(), record_now_and_then))


@contextmanager
def _if_free(lock: "threading.Lock | threading.Semaphore") -> Iterator[bool]:
    """Holds `lock` if that takes no waiting, and yields whether it does."""
    acquired = lock.acquire(blocking=False)
    try:
        yield acquired
    finally:
        if acquired:
            lock.release()

"""Bringing derived data up to date now, in this process, beside any running worker."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import timedelta
from functools import partial
from multiprocessing.pool import ThreadPool

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from learning.jobs import queue, runner
from learning.jobs.stages import LANES, STAGES, Wave
from learning.models.jobs import Job
from sessions_app.ingest.uploads import reread
from sessions_app.models import Session

SHORT_WAIT = timedelta(seconds=90)  # such as a rate limit's; the daily cap is not waited for


def catch_up(
    sessions: QuerySet[Session] | None = None,
    rebuild: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, left: None,
    llm: bool = True,
    until: Wave = Wave.THE_REST,
) -> list[Job]:
    """Learns from `sessions` and their projects, or from everything. Returns the jobs that failed.

    The waves after `until` are left waiting. Without `llm`, so are the LLM's jobs.
    """
    local_stages = [stage.name for stage in STAGES.values() if stage.lane != "llm" and stage.wave <= until]
    llm_stages = [stage.name for stage in STAGES.values() if stage.lane == "llm" and llm]
    scope = _jobs_of(sessions) & Q(stage__in=local_stages + llm_stages)
    if sessions is None:
        queue.notice_upgrades()
    if rebuild:
        _start_afresh(Session.objects.all() if sessions is None else sessions, Job.objects.filter(scope))
    queue.notice_changes()

    failed: list[int] = []
    done = 0
    pending = Job.objects.filter(scope, due_at__isnull=False)
    for wave in Wave:
        for failed_in_batch in runner.drain_wave(wave, scope):
            failed += failed_in_batch
            done += runner.BATCH
            on_progress(done, pending.count())

    # Jobs that only wait out a rest or a failure are run too. The LLM's jobs wait for reasons of their own.
    while True:
        untried = scope & ~Q(id__in=failed)
        failed += runner.drain(partial(runner.waiting_in, untried))
        left = Job.objects.filter(scope, due_at__isnull=False, stage__in=local_stages).exclude(id__in=failed)
        if not left.update(due_at=timezone.now()):
            return _still_failing(failed)
        if left.exclude(holder="").exists():  # held by a worker, or by a process that was killed
            queue.release_dead()
            time.sleep(0.2)


def wait_for_llm(sessions: QuerySet[Session], stages: Sequence[str], on_progress: Callable[[], None]) -> list[Job]:
    """Runs the LLM's jobs, several at once, until all are done or must wait for long. Returns those that failed."""
    scope = _jobs_of(sessions) & Q(stage__in=stages)
    failed: list[int] = []
    with ThreadPool(LANES["llm"]) as pool:  # its threads end with the process, so Ctrl-C stops the spending
        while Job.objects.filter(scope, due_at__lte=timezone.now() + SHORT_WAIT).exclude(id__in=failed).exists():
            untried = scope & ~Q(id__in=failed)
            running = pool.map_async(_drain_in_thread, [untried] * LANES["llm"], chunksize=1)
            while not running.ready():
                running.wait(1)
                on_progress()
            for failed_in_thread in running.get():
                failed += failed_in_thread
            queue.release_dead()
            time.sleep(0.2)
    return _still_failing(failed)


def _jobs_of(sessions: QuerySet[Session] | None) -> Q:
    """Returns a filter for the jobs of `sessions` and of their projects. With None, it passes every job."""
    return Q() if sessions is None else Q(session__in=sessions) | Q(project__in=sessions.values("project"))


def _start_afresh(sessions: QuerySet[Session], jobs: QuerySet[Job]) -> None:
    """Parses `sessions` again, drops what `jobs` derived, and makes the jobs due."""
    for session in sessions:
        reread(session)
    for job in jobs:
        STAGES[job.stage].reset(job.target)
    jobs.update(due_at=timezone.now(), live=False)


def _drain_in_thread(scope: Q) -> list[int]:
    with closing(connection):
        return runner.drain(partial(runner.waiting_in, scope))


def _still_failing(ids: list[int]) -> list[Job]:
    return list(Job.objects.filter(id__in=ids).exclude(error=""))

"""Bringing derived data up to date now, in this process, beside any running worker."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import timedelta
from multiprocessing.pool import ThreadPool

from django.db import connection
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Least
from django.utils import timezone

from learning.jobs import queue
from learning.jobs.stages import LANES, STAGES, Wave
from learning.models.jobs import Job
from sessions_app.ingest.uploads import reread
from sessions_app.models import Project, Session
from sessions_app.parallel import spread

Progress = Callable[[int, int], None]  # steps done, steps left
Step = tuple[list[str], Q]  # stages, in order, and the sessions or projects to run them on
STEP = 8  # sessions
NEWEST = 60  # sessions, which are summarised ahead of their wave
ENOUGH_STEPS = 12  # to be worth starting other processes
SHORT_WAIT = timedelta(seconds=90)  # such as a rate limit's; the daily cap is not waited for


def catch_up(
    sessions: QuerySet[Session] | None = None,
    rebuild: bool = False,
    on_progress: Progress = lambda *_: None,
    llm: bool = True,
    until: Wave = Wave.THE_REST,
) -> list[Job]:
    """Learn from `sessions` and their projects, or from everything. Returns the jobs that failed.

    Without `llm`, the LLM's jobs are left waiting, as are the waves after `until`.
    """
    local = [stage.name for stage in STAGES.values() if stage.lane != "llm" and stage.wave <= until]
    bought = [stage.name for stage in STAGES.values() if stage.lane == "llm" and llm]
    scope = _scope(sessions) & Q(stage__in=local + bought)
    if sessions is None:
        queue.notice_upgrades()
    if rebuild:
        for session in Session.objects.all() if sessions is None else sessions:
            reread(session)
        for stale in queue.known().filter(scope):
            STAGES[stale.stage].reset(stale.session or stale.project)
        queue.known().filter(scope).update(due_at=timezone.now())
    queue.notice_changes()

    waves, done, failed = {wave: backlog(scope, wave) for wave in Wave if wave <= until}, 0, list[int]()
    for wave, steps in waves.items():
        for failures in run_steps(steps, wave):
            done, failed = done + 1, failed + failures
            on_progress(done, sum(map(len, waves.values())) - done + 1)

    # What is only waiting out a limit or a failure is run too. The LLM's jobs wait for reasons of their own.
    while True:
        failed += _drain(scope & ~Q(id__in=failed))
        left = Job.objects.filter(scope, due_at__isnull=False, stage__in=local).exclude(id__in=failed)
        if not left.update(due_at=timezone.now()):
            return list(Job.objects.filter(id__in=failed))
        if left.exclude(holder="").exists():  # by a worker, or by a process that was killed
            queue.release_dead()
            time.sleep(0.2)


def backlog(scope: Q, wave: Wave) -> list[Step]:
    """A wave's work on whatever has a job due, newest first, as steps that may be run side by side."""
    due = queue.waiting(("quick", "slow")).filter(scope)
    newest = Session.objects.filter(id__in=due.values("session")).order_by("-ended_at").values_list("id", "project")
    homes = dict(newest)
    projects = list(dict.fromkeys([*homes.values(), *due.exclude(project=None).values_list("project", flat=True)]))
    stages = [stage for stage in STAGES.values() if stage.wave == wave and stage.lane != "llm"]
    of_projects = [stage.name for stage in stages if stage.per_project]
    of_sessions, sessions = [stage.name for stage in stages if not stage.per_project], list(homes)
    if wave == Wave.MEMORIES:  # one step, since projects share the suggestions that hold everywhere
        return [(of_projects, Q(project__in=projects))] if projects else []
    return [
        *([(["summary"], Q(session__in=sessions[:NEWEST]))] if wave == Wave.WORDS and sessions else ()),
        *((of_projects, Q(project=pk)) for pk in projects if of_projects),
        *((of_sessions, Q(session__in=sessions[at : at + STEP])) for at in range(0, len(sessions), STEP)),
    ]


def run_steps(steps: Sequence[Step], wave: Wave) -> Iterator[list[int]]:
    """Yields the ids of each step's failed jobs. Nobody waits for the last wave, so it leaves a core free."""
    return spread(_run_step, steps, ENOUGH_STEPS, extra=-1 if wave == Wave.THE_REST else 0)


def _run_step(step: Step) -> list[int]:
    """Run the jobs of a step that are still due and free. Returns the ids of those that failed."""
    (stages, targets), failed = step, []
    for name in stages:
        due = queue.waiting(LANES).filter(targets, stage=name).order_by("-priority").select_related("session__project")
        failed += [job.pk for job in due if queue.take(job) and not queue.run(job)]
    return failed


def wait_for_llm(sessions: QuerySet[Session], stages: Sequence[str], on_progress: Callable[[], None]) -> list[Job]:
    """Run the LLM's jobs, several at once, until all are done or must wait for long. Returns those that failed."""
    scope, failed = _scope(sessions) & Q(stage__in=stages), list[int]()
    with ThreadPool(LANES["llm"]) as pool:  # its threads end with the process, so Ctrl-C stops the spending
        while Job.objects.filter(scope, due_at__lte=timezone.now() + SHORT_WAIT).exclude(id__in=failed).exists():
            running = pool.map_async(_drain_apart, [scope & ~Q(id__in=failed)] * LANES["llm"], chunksize=1)
            while not running.ready():
                running.wait(1)
                on_progress()
            failed += [pk for some in running.get() for pk in some]
            queue.release_dead()
            time.sleep(0.2)
    return list(Job.objects.filter(id__in=failed))


def _scope(sessions: QuerySet[Session] | None) -> Q:
    return Q() if sessions is None else Q(session__in=sessions) | Q(project__in=sessions.values("project"))


def _drain_apart(scope: Q) -> list[int]:
    with closing(connection):
        return _drain(scope)


def _drain(scope: Q) -> list[int]:
    """Run the jobs in `scope` until none is due. Returns the ids of those that failed."""
    failed: list[int] = []
    while job := queue.claim(queue.waiting(LANES).filter(scope).exclude(id__in=failed)):
        if not queue.run(job):
            failed.append(job.pk)
    return failed


def learn_now(project: Project, seconds: float) -> bool:
    """Have the workers bring a project's memories up to date. Returns whether they did so in time."""
    stages, deadline = ("feedback", "observations", "memories"), time.monotonic() + seconds
    pending = Job.objects.filter(Q(session__project=project) | Q(project=project), stage__in=stages, error="")
    queue.notice_changes()
    queue.request("memories", [project], now=True)
    while pending.filter(due_at__isnull=False).update(due_at=Least("due_at", Value(timezone.now()))):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.5)
    return True

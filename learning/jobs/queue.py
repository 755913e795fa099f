"""Asking for, claiming and running jobs. Workers and commands use the same claims, so none is run twice at once."""

import logging
import os
import socket
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import datetime, timedelta
from uuid import uuid4

from django.db import IntegrityError, connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from learning.jobs.stages import STAGES, Stage
from learning.models.jobs import Job
from sessions_app.ingest.uploads import reread
from sessions_app.models import Project, Session
from sessions_app.transcripts.parsed import PARSER_VERSION

LEASE = timedelta(minutes=15)
LIVE = timedelta(hours=1)  # since a session's last event
IS_LIVE = Q(priority__gt=0)  # of a job after the first wave: see `_priority`
FIRST_RETRY, LAST_RETRY = timedelta(seconds=10), timedelta(hours=6)
_PROCESS = uuid4().hex  # a restarted container has the host name and process id that it had before
logger = logging.getLogger(__name__)
_running: ContextVar[QuerySet[Job] | None] = ContextVar("running", default=None)

_REQUEST = """
INSERT INTO learning_job AS job (stage, {target}, due_at, priority, wanted, holder, attempts, error, version)
VALUES (%s, %s, %s, %s, 1, '', 0, '', '')
ON CONFLICT (stage, {target}) DO UPDATE SET wanted = job.wanted + 1, priority = CASE
    WHEN job.due_at IS NOT NULL AND job.priority > excluded.priority THEN job.priority
    ELSE excluded.priority
END, due_at = CASE
    WHEN %s THEN excluded.due_at
    WHEN job.due_at IS NOT NULL THEN job.due_at
    WHEN job.rests_until > excluded.due_at THEN job.rests_until
    ELSE excluded.due_at
END
"""
# These run for every job, and the ORM would take longer over them than many a job does.
_TAKE = """
UPDATE learning_job SET holder = %s, leased_until = %s, attempts = %s WHERE id = %s AND holder = %s AND due_at = %s
"""
# A request that came in meanwhile may concern what this run did not see, so the job stays due.
_DONE = """
UPDATE learning_job SET holder = '', leased_until = NULL, attempts = 0, error = '', version = %s, rests_until = %s,
    due_at = CASE WHEN wanted != %s THEN %s END
WHERE id = %s AND holder = %s
"""


class RetryAt(Exception):
    """Raised by a stage that has nothing wrong with it, but should run at another time."""

    def __init__(self, when: datetime) -> None:
        self.when = when


def request(
    name: str, targets: Iterable[Session] | Iterable[Project], now: bool = False, because: Session | None = None
) -> None:
    """Ask for a stage. `now` sets aside its limit on how often it runs, and any wait after a failure.

    A project's job is as urgent as the session that it is asked for `because` of.
    """
    stage, moment = STAGES[name], connection.ops.adapt_datetimefield_value(timezone.now())
    rows = [(name, target.pk, moment, _priority(stage, because or target, now), now) for target in targets]
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.executemany(_REQUEST.format(target="project_id" if stage.per_project else "session_id"), rows)


def notice_changes() -> None:
    """Turn sessions that changed into jobs."""
    while batch := list(Session.objects.filter(changed=True).values_list("id", flat=True)[:50]):
        with transaction.atomic():
            sessions = list(
                Session.objects.select_for_update(no_key=True, skip_locked=True).filter(id__in=batch, changed=True)
            )
            Session.objects.filter(id__in=[session.pk for session in sessions]).update(changed=False)
            for stage in STAGES.values():
                if not stage.after:
                    request(stage.name, sessions)
        if not sessions:
            return


def notice_upgrades() -> None:
    """Ask again for whatever older code, or another embedding model, derived."""
    for session in Session.objects.filter(parser_version__lt=PARSER_VERSION):
        reread(session)
    for stage in (stage for stage in STAGES.values() if stage.enabled):
        done = Job.objects.filter(stage=stage.name)
        done.filter(due_at=None).exclude(version=stage.version).update(due_at=timezone.now())
        if stage.per_project:
            request(stage.name, Project.objects.exclude(id__in=done.values("project")).exclude(sessions=None))
        else:  # a session that still waits for an earlier stage is asked for when that one ends
            waiting_for = Job.objects.filter(stage__in=stage.after, session__isnull=False, due_at__isnull=False)
            new = Session.objects.exclude(id__in=done.values("session")).exclude(id__in=waiting_for.values("session"))
            request(stage.name, new.filter(changed=False) if stage.after else new)


def known() -> QuerySet[Job]:
    """The jobs of this release's stages. Rows that another release left are never run or counted."""
    return Job.objects.filter(stage__in=STAGES)


def waiting(lanes: Iterable[str]) -> QuerySet[Job]:
    """Jobs that are due and that nobody holds."""
    now, names = timezone.now(), [stage.name for stage in STAGES.values() if stage.lane in lanes]
    return Job.objects.filter(due_at__isnull=False, due_at__lte=now, stage__in=names).filter(_free(now))


def claim(jobs: QuerySet[Job]) -> Job | None:
    """Take the most urgent of `jobs` that is still free."""
    while job := jobs.order_by("-priority").first():
        if take(job):
            return job
    return None


def take(job: Job) -> bool:
    """Claim a waiting job, unless another process has claimed or run it since it was read."""
    adapt, before = connection.ops.adapt_datetimefield_value, job.holder
    job.holder = f"{socket.gethostname()} {os.getpid()} {_PROCESS}{uuid4().hex}"
    job.attempts += 1  # counted now, so that a job which kills its worker backs off too
    claimed = (job.holder, adapt(timezone.now() + LEASE), job.attempts)
    return _update(_TAKE, *claimed, job.pk, before, adapt(job.due_at))


def run(job: Job) -> bool:
    """Run a claimed job and record how it went."""
    stage, ours = STAGES[job.stage], Job.objects.filter(id=job.pk, holder=job.holder)
    released: dict[str, object] = {"holder": "", "leased_until": None}
    _running.set(ours)
    try:
        if job.version and job.version.split()[0] != stage.code_version:
            stage.reset(job.session or job.project)
        urgent = stage.run(job.session or job.project)
        rests_until = connection.ops.adapt_datetimefield_value(timezone.now() + stage.at_most_every)
        with transaction.atomic():
            if _update(_DONE, stage.version, rests_until, job.wanted, rests_until, job.pk, job.holder):
                _request_followers(stage, job, urgent)
    except RetryAt as later:
        ours.update(**released, due_at=later.when, attempts=0, error="")
    except Exception as error:
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
        if isinstance(error, IntegrityError) and job.attempts == 1:  # its project was merged into another meanwhile
            ours.update(**released, due_at=timezone.now())
            return True
        cause = f"{type(error).__name__}: {error}"[:1000]
        if ours.update(**released, due_at=timezone.now() + back_off(job.attempts), error=cause):
            logger.exception("Job %s failed", job)
        return False
    return True


def renew_lease() -> None:
    """Keep the job that this thread runs. A stage calls it before each step that may take minutes."""
    if (ours := _running.get()) is not None:
        ours.update(leased_until=timezone.now() + LEASE)


def release_dead() -> None:
    """Free what a killed process on this machine held, without waiting for the lease to end."""
    held = Job.objects.filter(due_at__isnull=False, holder__startswith=f"{socket.gethostname()} ")
    for job in held:
        if not _alive(job.holder):
            wait = back_off(job.attempts) if job.attempts > 2 else timedelta(0)
            error = "Its process died while running it." if wait else job.error
            held.filter(id=job.pk, holder=job.holder).update(
                holder="", leased_until=None, due_at=timezone.now() + wait, error=error
            )


def _update(sql: str, *values: str | int | None) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return bool(cursor.rowcount)


def _request_followers(stage: Stage, job: Job, urgent: bool) -> None:
    for follower in STAGES.values():
        if stage.name not in follower.after or not follower.enabled:
            continue
        if job.project:
            request(follower.name, [job.project])
        elif job.session and not follower.per_project:
            request(follower.name, [job.session])
        elif job.session:
            # A history that is being imported is not made to wait; only live work is batched up.
            history = job.rests_until is None and job.session.ended_at < timezone.now() - follower.at_most_every
            request(follower.name, [job.session.project], now=history or urgent, because=job.session)


def _priority(stage: Stage, target: Session | Project, at_once: bool) -> float:
    """Live work goes first. History follows a wave at a time, each from the newest session."""
    now = timezone.now().timestamp()
    at = target.ended_at.timestamp() if isinstance(target, Session) else now if at_once or stage.first else 0
    return at - (0 if now - at < LIVE.total_seconds() else stage.wave * 1e10) - list(STAGES).index(stage.name) / 100


def _free(now: datetime) -> Q:
    return Q(leased_until=None) | Q(leased_until__lt=now)


def back_off(attempts: int) -> timedelta:
    return min(FIRST_RETRY * (1 << min(attempts - 1, 20)), LAST_RETRY)


def _alive(holder: str) -> bool:
    *_, pid, mark = holder.split()
    if int(pid) == os.getpid():
        return mark.startswith(_PROCESS)
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True

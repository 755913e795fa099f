"""Asking for jobs and claiming them. Workers and commands use the same claims, so no job runs twice at once."""

import os
import socket
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import datetime, timedelta
from uuid import uuid4

from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from learning.jobs.stages import STAGES, Stage
from learning.models.jobs import LONG_AGO, RUN_ORDER, Job, Target
from sessions_app.ingest.uploads import reread
from sessions_app.models import Project, Session
from sessions_app.transcripts.parsed import PARSER_VERSION

LEASE = timedelta(minutes=15)
LIVE = timedelta(hours=1)  # how long a session counts as live after its last event
FIRST_RETRY = timedelta(seconds=10)
LAST_RETRY = timedelta(hours=6)
_PROCESS = uuid4().hex  # a restarted container has the host name and process id that it had before
_last_claimed: ContextVar[Job | None] = ContextVar("last_claimed", default=None)

# Adds a job, or marks it as wanted again. The ORM has no upsert that reads the existing row.
_REQUEST = """
INSERT INTO learning_job AS job
    (stage, {target}, due_at, wave, live, ended_at, wanted, holder, attempts, error, version, state)
VALUES (%(stage)s, %(target)s, %(due_at)s, %(wave)s, %(live)s, %(ended_at)s, 1, '', 0, '', '', '{{}}')
ON CONFLICT (stage, {target}) DO UPDATE SET
    wanted = job.wanted + 1,
    wave = excluded.wave,
    live = excluded.live OR (job.due_at IS NOT NULL AND job.live),
    ended_at = CASE
        WHEN job.due_at IS NOT NULL AND job.ended_at > excluded.ended_at THEN job.ended_at
        ELSE excluded.ended_at
    END,
    due_at = CASE
        WHEN %(urgent)s THEN excluded.due_at
        WHEN job.due_at IS NOT NULL THEN job.due_at
        WHEN job.rests_until > excluded.due_at THEN job.rests_until
        ELSE excluded.due_at
    END
"""


class RetryAt(Exception):
    """Raised by a stage that has nothing wrong with it, but should run at another time."""

    def __init__(self, when: datetime) -> None:
        self.when = when


def request(name: str, targets: Iterable[Target], now: bool = False, because: Session | None = None) -> None:
    """Asks for a stage to be run on some sessions or projects.

    With `now`, the jobs skip the stage's rest period and any wait after a failure.
    A project's job that is asked for `because` of a session takes that session's place in the order.
    """
    stage = STAGES[name]
    moment = timezone.now()
    for_database = connection.ops.adapt_datetimefield_value
    common = {"stage": name, "due_at": for_database(moment), "wave": stage.wave.value, "urgent": now}
    projects_time = moment if now else LONG_AGO  # with no session to go by, a project's job is live or last
    rows = []
    for target in targets:
        cause = because or target
        ended_at = cause.ended_at if isinstance(cause, Session) else projects_time
        live = moment - ended_at < LIVE
        rows.append(common | {"target": target.pk, "live": live, "ended_at": for_database(ended_at)})
    if rows:
        with transaction.atomic(savepoint=False), connection.cursor() as cursor:
            cursor.executemany(_REQUEST.format(target="project_id" if stage.per_project else "session_id"), rows)


def notice_changes() -> None:
    """Asks for the first stages of every session that changed."""
    changed = Session.objects.filter(changed=True)
    while batch := list(changed.values_list("id", flat=True)[:50]):
        with transaction.atomic():
            sessions = list(changed.select_for_update(no_key=True, skip_locked=True).filter(id__in=batch))
            Session.objects.filter(id__in=[session.pk for session in sessions]).update(changed=False)
            for stage in STAGES.values():
                if not stage.after:
                    request(stage.name, sessions)
        if not sessions:  # another process has them locked
            return


def notice_upgrades() -> None:
    """Asks again for whatever older code or another embedding model derived, and for stages that never ran."""
    for session in Session.objects.filter(parser_version__lt=PARSER_VERSION):
        reread(session)
    for stage in STAGES.values():
        if stage.enabled:
            outdated = Job.objects.filter(stage=stage.name, due_at=None).exclude(version=stage.version)
            outdated.update(due_at=timezone.now(), wave=stage.wave, live=False)
            request(stage.name, _never_requested(stage))


def known() -> QuerySet[Job]:
    """Returns the jobs of this release's stages. Rows that another release left are never run or counted."""
    return Job.objects.filter(stage__in=STAGES)


def waiting(lanes: Iterable[str]) -> QuerySet[Job]:
    """Returns the jobs in some lanes that are due and that nobody holds, the most urgent first."""
    now = timezone.now()
    names = [stage.name for stage in STAGES.values() if stage.lane in lanes]
    is_free = Q(leased_until=None) | Q(leased_until__lt=now)
    return Job.objects.filter(is_free, due_at__lte=now, stage__in=names).order_by(*RUN_ORDER)


def claim(job: Job) -> bool:
    """Takes a waiting job. Returns false if another process has claimed or run it since it was read."""
    unchanged = Job.objects.filter(id=job.pk, holder=job.holder, due_at=job.due_at)
    job.holder = f"{socket.gethostname()} {os.getpid()} {_PROCESS}{uuid4().hex}"
    job.attempts += 1  # counted now, so that a job which kills its worker backs off too
    _last_claimed.set(job)
    return bool(unchanged.update(holder=job.holder, leased_until=timezone.now() + LEASE, attempts=job.attempts))


def while_held(job: Job) -> QuerySet[Job]:
    """Returns a query for a claimed job's row. It finds nothing once the claim is lost or the job is deleted."""
    return Job.objects.filter(id=job.pk, holder=job.holder)


def renew_lease() -> None:
    """Extends the claim on the job that this thread runs. A stage calls it before each step that may take minutes."""
    if job := _last_claimed.get():
        while_held(job).update(leased_until=timezone.now() + LEASE)


def release_dead() -> None:
    """Frees the jobs that killed processes on this machine held, without waiting for their leases to end."""
    for job in Job.objects.filter(due_at__isnull=False, holder__startswith=f"{socket.gethostname()} "):
        if _is_alive(job.holder):
            continue
        due_at = timezone.now()
        if job.attempts > 2:  # the job itself is probably what kills them
            due_at += back_off(job.attempts)
            job.error = "Its process died while running it."
        while_held(job).update(holder="", leased_until=None, due_at=due_at, error=job.error)


def back_off(attempts: int) -> timedelta:
    """Returns how long a job waits after failing so many times in a row. The wait doubles each time."""
    return min(FIRST_RETRY * (1 << min(attempts - 1, 20)), LAST_RETRY)


def _never_requested(stage: Stage) -> Iterable[Target]:
    """Returns the sessions or projects that have no job for a stage, and that no earlier stage will ask one for."""
    jobs = Job.objects.filter(stage=stage.name)
    if stage.per_project:
        return Project.objects.exclude(id__in=jobs.values("project")).exclude(sessions=None)
    sessions = Session.objects.exclude(id__in=jobs.values("session"))
    if not stage.after:
        return sessions
    earlier = Job.objects.filter(stage__in=stage.after, session__isnull=False, due_at__isnull=False)
    return sessions.filter(changed=False).exclude(id__in=earlier.values("session"))


def _is_alive(holder: str) -> bool:
    *_, pid, mark = holder.split()
    if int(pid) == os.getpid():
        return mark.startswith(_PROCESS)
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True

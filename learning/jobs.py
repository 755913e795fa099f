"""Asking for, claiming and running jobs. Workers and commands use the same claims, so none is run twice at once."""

import logging
import os
import socket
from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import uuid4

from django.db import connection, transaction
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from learning.models.jobs import Job
from learning.stages import STAGES, Stage
from sessions_app.ingest import reread
from sessions_app.models import Project, Session
from sessions_app.transcripts import parser

LEASE = timedelta(minutes=15)
FIRST_RETRY, LAST_RETRY = timedelta(seconds=10), timedelta(hours=6)
logger = logging.getLogger(__name__)


class Later(Exception):
    """Raised by a stage that has nothing wrong with it, but should run at another time."""

    def __init__(self, when: datetime) -> None:
        self.when = when


def request(name: str, targets: Iterable[Session] | Iterable[Project], now: bool = False) -> None:
    """Ask for a stage. `now` sets aside its limit on how often it runs, and any wait after a failure."""
    stage, moment = STAGES[name], timezone.now()
    field = "project" if stage.per_project else "session"
    with transaction.atomic():
        for target in targets:
            job = Job.objects.get_or_create(stage=name, **{field: target})[0]
            due = moment
            if not now and job.attempts and job.due_at:
                due = job.due_at
            elif not now and job.finished_at:
                due = max(moment, job.finished_at + stage.at_most_every)
            Job.objects.filter(id=job.pk).update(
                due_at=Least(Coalesce("due_at", Value(due)), Value(due)),
                wanted=F("wanted") + 1,
                # Live sessions first, then history from the newest, then projects, which sum sessions up.
                priority=target.ended_at.timestamp() if isinstance(target, Session) else 0,
            )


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
    for session in Session.objects.filter(parser_version__lt=parser.VERSION):
        reread(session)
    for stage in STAGES.values():
        done = Job.objects.filter(stage=stage.name)
        done.filter(due_at=None).exclude(version=stage.version).update(due_at=timezone.now())
        if stage.per_project:
            request(stage.name, Project.objects.exclude(id__in=done.values("project")).exclude(sessions=None))
        elif not stage.after:
            request(stage.name, Session.objects.exclude(id__in=done.values("session")))


def waiting(lanes: Iterable[str]) -> QuerySet[Job]:
    """Jobs that are due and that nobody holds."""
    now, names = timezone.now(), [stage.name for stage in STAGES.values() if stage.lane in lanes]
    return Job.objects.filter(due_at__isnull=False, due_at__lte=now, stage__in=names).filter(_free(now))


def claim(jobs: QuerySet[Job]) -> Job | None:
    """Take the most urgent of `jobs` that is still free."""
    in_order = Case(*(When(stage=name, then=number) for number, name in enumerate(STAGES)))
    while candidates := list(jobs.order_by("-priority", in_order).values_list("id", flat=True)[:8]):
        holder, now = f"{socket.gethostname()} {os.getpid()} {uuid4().hex}", timezone.now()
        for pk in candidates:
            # The attempt is counted now, so that a job which kills its worker backs off too.
            if jobs.filter(id=pk).update(holder=holder, leased_until=now + LEASE, attempts=F("attempts") + 1):
                return Job.objects.select_related("session__project", "project").filter(id=pk).first()
    return None


def run(job: Job) -> bool:
    """Run a claimed job and record how it went."""
    stage, ours = STAGES[job.stage], Job.objects.filter(id=job.pk, holder=job.holder)
    released = {"holder": "", "leased_until": None}
    try:
        stage.run(job.session or job.project)
    except Later as later:
        ours.update(**released, due_at=later.when, attempts=0, error="")
        return True
    except Exception as error:
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
        cause = f"{type(error).__name__}: {error}"[:1000]
        if ours.update(**released, due_at=timezone.now() + _back_off(job.attempts), error=cause):
            logger.exception("Job %s failed", job)
        return False
    version = stage.version
    with transaction.atomic():
        still_due = Case(When(wanted=job.wanted, then=None), default=Value(timezone.now() + stage.at_most_every))
        if ours.update(**released, due_at=still_due, attempts=0, error="", finished_at=timezone.now(), version=version):
            _request_followers(stage, job)
    return True


def release_dead() -> None:
    """Free what a killed process on this machine held, without waiting for the lease to end."""
    held = Job.objects.filter(due_at__isnull=False, holder__startswith=f"{socket.gethostname()} ")
    for job in held:
        if not _alive(int(job.holder.split()[-2])):
            wait = _back_off(job.attempts) if job.attempts > 2 else timedelta(0)
            error = "Its process died while running it." if wait else job.error
            held.filter(id=job.pk, holder=job.holder).update(
                holder="", leased_until=None, due_at=timezone.now() + wait, error=error
            )


def _request_followers(stage: Stage, job: Job) -> None:
    for follower in STAGES.values():
        if stage.name not in follower.after:
            continue
        if job.project:
            request(follower.name, [job.project])
        elif job.session and not follower.per_project:
            request(follower.name, [job.session])
        elif job.session:
            # A history that is being imported is not made to wait; only live work is batched up.
            history = job.finished_at is None and job.session.ended_at < timezone.now() - follower.at_most_every
            request(follower.name, [job.session.project], now=history)


def _free(now: datetime) -> Q:
    return Q(leased_until=None) | Q(leased_until__lt=now)


def _back_off(attempts: int) -> timedelta:
    return min(FIRST_RETRY * (1 << min(attempts - 1, 20)), LAST_RETRY)


def _alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True

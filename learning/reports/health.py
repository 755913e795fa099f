"""What is broken or behind, for `status`, the dashboard and the digest."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.timesince import timesince

from learning.jobs import queue
from learning.jobs.stages import STAGES
from learning.llm import spend
from learning.models.jobs import Job
from learning.models.llm import any_llm
from learning.reports import mailing
from learning.text.formatting import counted, one_line
from sessions_app.accounts.tokens import local_user
from sessions_app.database import migrating
from sessions_app.ingest.scanner import local_transcripts
from sessions_app.models import Device, Heartbeat, Session, SkippedLine, User

STALLED = timedelta(minutes=3)  # since the worker was last seen
SILENT = timedelta(days=7)  # since a device was last heard
RETIRED = timedelta(days=35)  # a device silent for longer is out of use, not broken
MEGABYTE = 2**20
LOW_DISK = 200 * MEGABYTE


@dataclass(frozen=True)
class Problem:
    text: str
    remedy: str
    in_digest: bool = True


def kept_in_words(user: User) -> str:
    """Return how much is kept, as "5 sessions in 2 projects". As in the lists, empty sessions do not count."""
    sessions = Session.objects.filter(owner=user).with_content().count()
    return f"{counted(sessions, 'session')} in {counted(user.projects.count(), 'project')}"


def jobs_of(user: User) -> QuerySet[Job]:
    """Return the user's unfinished jobs. Those left from when an LLM was on have nothing to do, and do not count."""
    jobs = queue.known().filter(Q(session__owner=user) | Q(project__owner=user), due_at__isnull=False)
    return jobs if any_llm() else jobs.exclude(stage__in=[name for name in STAGES if STAGES[name].lane == "llm"])


def failed_jobs(user: User) -> QuerySet[Job]:
    return jobs_of(user).exclude(error="").select_related("session", "project")


def backlog(user: User) -> int:
    """Count the jobs that are due, and the changed sessions that have no jobs yet."""
    due = jobs_of(user).filter(due_at__lte=timezone.now(), error="")
    return due.count() + Session.objects.filter(owner=user, changed=True).count()


def progress(user: User) -> str:
    """Return a sentence on how far importing and learning have come, or "" once they are done."""
    scan = _last_scan(user)
    if scan.get("done", 0) < scan.get("total", 0):
        return f"Importing, newest first: {scan['done']:,} of {counted(scan['total'], 'file')}."
    left = backlog(user)
    return f"Learning: {counted(left, 'step')} to go." if left else ""


def unscanned(user: User) -> int:
    """Count the transcript files that this machine has gained since the last scan. It walks the agents' folders."""
    if not settings.SCAN or user != local_user():
        return 0
    return max(0, len(local_transcripts()) - int(_last_scan(user).get("found", 0)))


def problems(user: User) -> list[Problem]:
    return [*_worker_problems(user), *_server_problems(), *_own_problems(user)]


def _worker_problems(user: User) -> Iterator[Problem]:
    beats = dict(Heartbeat.objects.values_list("name", "at"))
    now = timezone.now()
    remedy = "Start `toldonce worker` and `toldonce beat`." if settings.BROKER_URL else "Start `toldonce serve`."
    last = beats.get("worker")
    if not last:
        # The worker of a first `serve` starts to import a moment before it first looks for work.
        starting = "import" in beats and abs(now - beats["import"]) < STALLED
        if not starting and (settings.BROKER_URL or backlog(user)):
            yield Problem("No worker has run yet, so nothing new is learned.", remedy)
    elif now - last > STALLED:
        yield Problem(f"No worker has run for {timesince(last)}, so nothing new is learned.", remedy)
    elif last - now > STALLED:
        yield Problem("No worker has run since the clock was set back, or the worker's own clock is fast.", remedy)


def _server_problems() -> Iterator[Problem]:
    from learning.encoders import embeddings  # imported here, since an idle worker should not load NumPy

    if fault := migrating.pgvector_fault():
        yield Problem(fault, migrating.UPDATE_PGVECTOR)
    free = shutil.disk_usage(settings.DATA_DIR).free
    if free < LOW_DISK:
        yield Problem(
            f"Only {free // MEGABYTE} MB is free on the data folder's disk.", "Make room; uploads wait until then."
        )
    if embeddings.embedder() is None:
        remedy = "Run `toldonce learn` online, or set TOLDONCE_EMBEDDING_MODEL to a folder that holds one."
        if not embeddings.can_run_locally():
            remedy = "It cannot run on this Python. Install Toldonce on Python 3.13, or set TOLDONCE_EMBEDDING_URL."
        yield Problem("There is no embedding model, so learning and search go by words alone.", remedy)


def _own_problems(user: User) -> Iterator[Problem]:
    if failed := failed_jobs(user).first():
        text = f"{counted(failed_jobs(user).count(), 'job')} failed, such as {failed}: {one_line(failed.error)}"
        yield Problem(text, "They are retried by themselves; `toldonce learn` retries now and shows the error in full.")
    if useless := spend.recent_failures(user):
        yield Problem(f"The LLM gave nothing usable for the last {counted(useless, 'request')}.", spend.USELESS_REMEDY)
    skipped = SkippedLine.objects.filter(source__session__owner=user, seen_at__gte=timezone.now() - timedelta(days=1))
    if line := skipped.select_related("source").first():
        text = f"{counted(skipped.count(), 'transcript line')} could not be read, such as {line}"
        yield Problem(text, "The rest of each file was kept. The Status page lists them.")
    if fault := mailing.fault(user):  # left out of the digest: if one arrives, the problem is over
        cause, remedy = fault
        yield Problem(f"The digest is not being mailed: {cause}.", remedy, in_digest=False)
    unreadable = _last_scan(user).get("unreadable", [])
    for file in unreadable[:3]:
        yield Problem(f"Could not read {file}", "Check the file's permissions.")
    if more := len(unreadable[3:]):
        yield Problem(f"Could not read {counted(more, 'more file')}.", "Check their permissions too.")
    now = timezone.now()
    devices = Device.objects.filter(owner=user, may_ingest=True, revoked_at=None)
    for device in devices.filter(last_heard_at__range=(now - RETIRED, now - SILENT)):
        text = f"Device {device} has been silent for {timesince(device.last_heard_at or now)}."
        yield Problem(text, "Run `toldonce status` on it, or revoke it if it is no longer used.")


def _last_scan(user: User) -> dict[str, Any]:
    """Return the details of this machine's last scan, which only the local user may see."""
    beat = Heartbeat.objects.filter(name="import").first()
    return dict(beat.detail) if beat and user == local_user() else {}

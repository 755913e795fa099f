"""Running jobs. Workers, commands and helper processes all go through `drain`."""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError, connection, transaction
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.utils import timezone

from learning.jobs import queue, saved_state
from learning.jobs.stages import LANES, STAGES, Stage, Wave
from learning.models.jobs import Job, Target
from sessions_app.models import Session
from sessions_app.parallel import parallel_map

BATCH = 20  # jobs that a helper process is given at a time
WORTH_HELPERS = 100  # jobs; fewer are done before other processes would have started
_RELEASED = {"holder": "", "leased_until": None}
logger = logging.getLogger(__name__)


def drain(waiting: Callable[[], QuerySet[Job]], read_ahead: int = 1) -> list[int]:
    """Claims and runs the jobs that `waiting` finds, until it finds none. Returns the ids of those that failed.

    Reading several jobs ahead is faster, but a more urgent job that comes meanwhile waits for them.
    """
    failed: list[int] = []
    while jobs := list(waiting().exclude(id__in=failed).select_related("session__project")[:read_ahead]):
        for job in jobs:
            if queue.claim(job) and not run(job):
                failed.append(job.pk)
    return failed


def waiting_in(scope: Q) -> QuerySet[Job]:
    """Returns the jobs that match `scope` and can be claimed now, whatever their lane."""
    return queue.waiting(LANES).filter(scope)


def in_wave(wave: Wave) -> Q:
    """Returns a filter for a wave's jobs, without the LLM's."""
    return Q(stage__in=[stage.name for stage in STAGES.values() if stage.wave == wave and stage.lane != "llm"])


def drain_wave(wave: Wave, scope: Q) -> Iterator[list[int]]:
    """Runs a wave's waiting jobs in `scope`, on several cores if there are many. Yields each batch's failed ids."""
    ids = list(waiting_in(scope & in_wave(wave)).values_list("id", flat=True))
    batches = [ids[start : start + BATCH] for start in range(0, len(ids), BATCH)]
    if wave == Wave.MEMORIES:  # one at a time, since projects share the suggestions that hold everywhere
        return map(_drain_batch, batches)
    extra_processes = -1 if wave > Wave.MEMORIES else 0  # nobody waits for the last waves, so they leave a core free
    return parallel_map(_drain_batch, batches, WORTH_HELPERS // BATCH, extra_processes)


def run(job: Job) -> bool:
    """Runs a claimed job and records how it went. Returns false if it failed."""
    stage = STAGES[job.stage]
    target = None
    try:
        target = job.target
        version = stage.version
        _drop_outdated(stage, job, target, version)
        urgent = stage.run(target)
        with transaction.atomic():
            if _record_success(stage, job, version):
                _request_followers(stage, job, urgent)
    except queue.RetryAt as later:
        _put_off(job, later.when, attempts=0, error="")
    except Exception as error:
        if not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
        if _was_overtaken(job, target, error):
            _put_off(job, timezone.now())
            return True
        cause = f"{type(error).__name__}: {error}"[:1000]
        if _put_off(job, timezone.now() + queue.back_off(job.attempts), error=cause):
            logger.exception("Job %s failed", job)
            return False
    return True


def _drain_batch(ids: list[int]) -> list[int]:
    return drain(partial(waiting_in, Q(id__in=ids)), read_ahead=BATCH)


def _drop_outdated(stage: Stage, job: Job, target: Target, version: str) -> None:
    """Has the stage start from the beginning if other code, or another embedding model, ran it last."""
    if job.version and job.version.split()[0] != stage.code_version:
        stage.reset(target)
    elif job.state and job.version != version:
        saved_state.clear(stage.name, target)


def _record_success(stage: Stage, job: Job, version: str) -> bool:
    """Marks a job as done. Returns false if its claim was lost, or it was deleted."""
    rests_until = timezone.now() + stage.rest
    success = {"attempts": 0, "error": "", "version": version, "rests_until": rests_until}
    if Job.objects.filter(id=job.pk, holder=job.holder, wanted=job.wanted).update(due_at=None, **_RELEASED, **success):
        return True
    return _put_off(job, rests_until, **success)  # it was asked for meanwhile, perhaps for what this run did not see


def _put_off(job: Job, until: datetime, **fields: object) -> bool:
    """Releases a job, to run again at `until`. Returns false if its claim was lost, or it was deleted.

    An urgent request that came during the run keeps its own time. Only that kind of request moves `due_at`.
    """
    asked_urgently = ~Q(wanted=job.wanted) & ~Q(due_at=job.due_at)
    due_at = Case(When(asked_urgently, then=F("due_at")), default=Value(until))
    return bool(queue.while_held(job).update(due_at=due_at, **_RELEASED, **fields))


def _was_overtaken(job: Job, target: Target | None, error: Exception) -> bool:
    """Whether a run probably failed because sessions or projects were moved, merged or forgotten under it."""
    if isinstance(target, Session) and not Session.objects.filter(id=target.pk, project=target.project_id).exists():
        return True
    if job.attempts > 1:  # a real fault that looks like the cases below must still be reported
        return False
    asked_again = queue.while_held(job).exclude(wanted=job.wanted).exists()
    return asked_again or isinstance(error, IntegrityError | ObjectDoesNotExist)


def _request_followers(stage: Stage, job: Job, urgent: bool) -> None:
    for follower in STAGES.values():
        if stage.name not in follower.after or not follower.enabled:
            continue
        if job.session and follower.per_project:
            # A history that is being imported is not made to rest; only live work is batched up.
            is_history = job.rests_until is None and job.session.ended_at < timezone.now() - follower.rest
            queue.request(follower.name, [job.session.project], now=is_history or urgent, because=job.session)
        else:
            queue.request(follower.name, [job.target])

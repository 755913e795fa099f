"""Carrying on after the clock is set back, which leaves every stored wait ending too late."""

from datetime import timedelta

from django.utils import timezone

from learning.jobs import queue
from learning.jobs.stages import STAGES
from learning.models.jobs import Job

LONGEST_LLM_WAIT = timedelta(hours=25)  # for the next day's cap, when summer time ends


def shorten_waits() -> None:
    """Cut each lease, rest and back-off that ends later than one begun now could. With a sound clock, none does."""
    now = timezone.now()
    Job.objects.filter(leased_until__gt=now + queue.LEASE).update(leased_until=now + queue.LEASE)
    for stage in STAGES.values():
        jobs, rested = Job.objects.filter(stage=stage.name), now + stage.at_most_every
        jobs.filter(rests_until__gt=rested).update(rests_until=rested)
        longest = now + LONGEST_LLM_WAIT if stage.lane == "llm" else rested
        jobs.filter(error="", due_at__gt=longest).update(due_at=now)
    for job in queue.known().filter(due_at__gt=now).exclude(error=""):
        latest = now + queue.back_off(max(job.attempts, 1))
        Job.objects.filter(id=job.pk, due_at__gt=latest).update(due_at=latest)

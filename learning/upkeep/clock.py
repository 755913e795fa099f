"""Carrying on after the clock is set back, which leaves every stored wait ending too late."""

from datetime import datetime, timedelta

from django.db.models import F
from django.utils import timezone

from learning.jobs import queue
from learning.jobs.stages import STAGES
from learning.models.jobs import Job
from learning.reports import mailing
from learning.reports.digest import delivery
from learning.reports.digest.compose import CLOCK_SKEW
from sessions_app.models import Device, Session, SignInAttempt, User

LONGEST_LLM_WAIT = timedelta(hours=25)  # for the next day's cap, when summer time ends


def clamp_future_dates() -> None:
    """Brings back each stored date that is later than one set now could be. With a sound clock, there is none."""
    now = timezone.now()
    _clamp_jobs(now)
    _clamp_digests(now)
    SignInAttempt.objects.filter(at__gt=now).update(at=now)
    seconds = now.timestamp()
    debt = F("paid_until") - F("charged_at")
    Device.objects.filter(charged_at__gt=seconds).update(paid_until=debt + seconds, charged_at=seconds)


def _clamp_jobs(now: datetime) -> None:
    Job.objects.filter(leased_until__gt=now + queue.LEASE).update(leased_until=now + queue.LEASE)
    for stage in STAGES.values():
        jobs = Job.objects.filter(stage=stage.name)
        end_of_rest = now + stage.rest
        jobs.filter(rests_until__gt=end_of_rest).update(rests_until=end_of_rest)
        latest = now + LONGEST_LLM_WAIT if stage.lane == "llm" else end_of_rest
        jobs.filter(error="", due_at__gt=latest).update(due_at=now)
    for pk, attempts in queue.known().filter(due_at__gt=now).exclude(error="").values_list("id", "attempts"):
        latest = now + queue.back_off(max(attempts, 1))
        Job.objects.filter(id=pk, due_at__gt=latest).update(due_at=latest)


def _clamp_digests(now: datetime) -> None:
    recent = mailing.recent_deliveries(now)
    recent.filter(done_at=None, due_at__gt=now + delivery.LAST_RETRY + CLOCK_SKEW).update(due_at=now)
    # Either clock may be the wrong one. A digest counts as sent until its user has worked by the earlier clock.
    sent_ahead = recent.filter(done_at__gt=now + CLOCK_SKEW)
    for user in User.objects.filter(id__in=sent_ahead.values("user")):
        if Session.objects.filter(owner=user, ended_at__range=(now - CLOCK_SKEW, now)).exists():
            recent.filter(user=user, day__gt=now.astimezone(user.zone).date()).delete()
            recent.filter(user=user, done_at__gt=now).update(done_at=now - CLOCK_SKEW)

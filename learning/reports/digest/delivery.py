"""Mailing each user's digest once a day, whatever happens to workers, clocks and the mail server."""

import logging
from datetime import date, datetime, timedelta

from django.conf import settings
from django.db.models import F
from django.utils.crypto import salted_hmac

from learning.models.digest import Delivery, DigestSchedule
from learning.reports import mailing
from learning.reports.digest import mail
from learning.reports.digest.compose import DAY, Digest, compose
from learning.reports.health import STALLED
from sessions_app.models import Heartbeat, User

LEASE = timedelta(minutes=10)  # how long other workers leave a claimed digest alone
FIRST_RETRY = timedelta(minutes=1)
LAST_RETRY = timedelta(hours=1)  # the longest wait
MIN_GAP = timedelta(hours=6)  # between digests, since a change of time zone can start the next day at once
WEEK = timedelta(days=7)
logger = logging.getLogger(__name__)


def deliver_due(now: datetime) -> None:
    """Mail the digests that are due."""
    if not settings.EMAIL_HOST:
        return
    recent = list(Delivery.objects.filter(day__range=(now.date() - 2 * DAY, now.date() + 2 * DAY)))
    for user in User.objects.filter(is_active=True).select_related("digest_schedule"):
        theirs = [delivery for delivery in recent if delivery.user_id == user.pk]
        day = _due_day(user, theirs, now)
        address = mailing.address_of(user) if day else ""
        if day and address and (delivery := _claim(user, day, now)):
            _deliver(delivery, address, now)


def send_now(user: User, digest: Digest, address: str) -> None:
    """Mail a digest that was asked for, which ends any earlier failure. The daily one still goes at its hour."""
    mail.send(digest, address)
    Delivery.objects.filter(user=user).exclude(error="").update(error="")
    first = {"mailed": True, "due_at": digest.until}
    Delivery.objects.update_or_create(
        user=user, day=digest.until.date(), defaults={"mailed": True}, create_defaults=first
    )


def _due_day(user: User, recent: list[Delivery], now: datetime) -> date | None:
    """Return the user's local date if its digest is due now, else None."""
    schedule = getattr(user, "digest_schedule", None) or DigestSchedule()
    local = now.astimezone(user.zone)
    if not schedule.enabled or local.time() < schedule.at:
        return None
    for delivery in recent:
        if delivery.done_at and (delivery.day >= local.date() or now < delivery.done_at + MIN_GAP):
            return None
        if delivery.day == local.date() and now < delivery.due_at:
            return None
    return local.date()


def _claim(user: User, day: date, now: datetime) -> Delivery | None:
    """Return the day's delivery with a lease on it, or None if it is done, not due, or another worker has it."""
    # A laptop that has just woken gets a minute to catch up, or its digest would call the worker stalled.
    waking = Heartbeat.objects.filter(name="worker", at__lt=now - STALLED).exists()
    due_at = now + FIRST_RETRY if waking else now
    delivery = Delivery.objects.get_or_create(user=user, day=day, defaults={"due_at": due_at})[0]
    free = Delivery.objects.filter(id=delivery.pk, done_at=None, due_at__lte=now)
    return delivery if free.update(due_at=now + LEASE, attempts=F("attempts") + 1) else None


def _deliver(delivery: Delivery, address: str, now: datetime) -> None:
    row = Delivery.objects.filter(id=delivery.pk)
    earlier = Delivery.objects.filter(user=delivery.user, done_at__lt=now).order_by("-done_at")
    # It takes up where the last one ended, so that a late or missed day is neither lost nor told twice.
    since = max(earlier.values_list("done_at", flat=True).first() or now - DAY, now - WEEK)
    this_week = earlier.filter(done_at__gt=now - WEEK).values_list("remedies", flat=True)
    reported = {remedy for remedies in this_week for remedy in remedies}
    try:
        digest = compose(delivery.user, now, since)
        if digest and (digest.has_news or set(_remedies(digest)) - reported):
            mail.send(digest, address, _message_id(delivery))
            row.update(done_at=now, error="", mailed=True, remedies=_remedies(digest))
        else:
            row.update(done_at=now, error="")
    except Exception as error:
        logger.exception("The digest of %s was not sent", delivery)
        wait = min(FIRST_RETRY * 2 ** min(delivery.attempts, 10), LAST_RETRY)
        cause = str(error) if isinstance(error, mail.NotSent) else "it could not be written; the worker's log says why"
        row.update(due_at=now + wait, error=cause)


def _remedies(digest: Digest) -> list[str]:
    """Return what identifies the digest's problems: a problem's text changes with time, but its remedy does not."""
    return [problem.remedy for problem in digest.problems]


def _message_id(delivery: Delivery) -> str:
    """Return the same id at every attempt, so that a mailbox drops the copy if a worker dies just after sending."""
    return f"<{salted_hmac('digest', f'{delivery.user_id} {delivery.day}').hexdigest()}@toldonce.invalid>"

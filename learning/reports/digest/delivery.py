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

LEASE = timedelta(minutes=10)
FIRST_RETRY, LAST_RETRY = timedelta(minutes=1), timedelta(hours=1)
APART = timedelta(hours=6)  # a change of zone or clock can bring the next day on at once
WEEK = timedelta(days=7)
logger = logging.getLogger(__name__)


def deliver_due(now: datetime) -> None:
    """With no mail server this makes no query, and with nothing due, two or three."""
    if not settings.EMAIL_HOST:
        return
    recent = list(Delivery.objects.filter(day__range=(now.date() - 2 * DAY, now.date() + 2 * DAY)))
    for user in User.objects.filter(is_active=True).select_related("digest_schedule"):
        theirs = [delivery for delivery in recent if delivery.user_id == user.pk]
        day = _due_day(user, theirs, now)
        if day and (address := mailing.address_of(user)) and (delivery := _claim(user, day, now)):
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
    schedule = getattr(user, "digest_schedule", None) or DigestSchedule()
    local = now.astimezone(user.zone)
    if not schedule.enabled or local.time() < schedule.at:
        return None
    for delivery in recent:
        if delivery.done_at and (delivery.day >= local.date() or now < delivery.done_at + APART):
            return None
        if delivery.day == local.date() and now < delivery.due_at:
            return None
    return local.date()


def _claim(user: User, day: date, now: datetime) -> Delivery | None:
    # A laptop that has just woken gets a minute to catch up, or its digest would call the worker stalled.
    waking = Heartbeat.objects.filter(name="worker", at__lt=now - STALLED).exists()
    due_at = now + FIRST_RETRY if waking else now
    delivery = Delivery.objects.get_or_create(user=user, day=day, defaults={"due_at": due_at})[0]
    free = Delivery.objects.filter(id=delivery.pk, done_at=None, due_at__lte=now)
    return delivery if free.update(due_at=now + LEASE, attempts=F("attempts") + 1) else None


def _deliver(delivery: Delivery, address: str, now: datetime) -> None:
    ours = Delivery.objects.filter(id=delivery.pk)
    earlier = Delivery.objects.filter(user=delivery.user, done_at__lt=now).order_by("-done_at")
    # It takes up where the last one ended, so that a late or missed day is neither lost nor told twice.
    since = max(earlier.values_list("done_at", flat=True).first() or now - DAY, now - WEEK)
    told = earlier.filter(done_at__gt=now - WEEK).values_list("remedies", flat=True)
    try:
        digest = compose(delivery.user, now, since)
        if digest and (digest.has_news or not set(_remedies(digest)) <= {one for some in told for one in some}):
            mail.send(digest, address, _message_id(delivery))
            ours.update(done_at=now, error="", mailed=True, remedies=_remedies(digest))
        else:
            ours.update(done_at=now, error="")
    except Exception as error:
        logger.exception("The digest of %s was not sent", delivery)
        wait = min(FIRST_RETRY * (1 << min(delivery.attempts, 10)), LAST_RETRY)
        cause = str(error) if isinstance(error, mail.NotSent) else "it could not be written; the worker's log says why"
        ours.update(due_at=now + wait, error=cause)


def _remedies(digest: Digest) -> list[str]:
    """A problem's text changes with time; its remedy does not."""
    return [problem.remedy for problem in digest.problems]


def _message_id(delivery: Delivery) -> str:
    """The same at every attempt, so that a mailbox can drop the copy if a worker dies just after sending."""
    return f"<{salted_hmac('digest', f'{delivery.user_id} {delivery.day}').hexdigest()}@toldonce.invalid>"

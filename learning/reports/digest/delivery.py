"""Mailing each user's digest once a day, whatever happens to workers, clocks and the mail server."""

import logging
from datetime import date, datetime, timedelta

from django.conf import settings
from django.db.models import F, Q
from django.utils.crypto import salted_hmac

from learning.models.digest import Delivery
from learning.reports import mailing
from learning.reports.digest import mail
from learning.reports.digest.compose import DAY, WEEK, Digest, LastIds, compose
from learning.reports.health import STALLED
from sessions_app.models import Heartbeat, User

LEASE = timedelta(minutes=10)  # how long other workers leave a claimed digest alone
FIRST_RETRY = timedelta(minutes=1)
LAST_RETRY = timedelta(hours=1)  # the longest wait
logger = logging.getLogger(__name__)


def deliver_due(now: datetime) -> None:
    if not settings.EMAIL_HOST:
        return
    recent = list(mailing.recent_deliveries(now))
    users = User.objects.filter(is_active=True).exclude(digest_schedule__enabled=False)
    for user in users.select_related("digest_schedule"):
        local = now.astimezone(user.zone)
        theirs = [delivery for delivery in recent if delivery.user_id == user.pk]
        address = mailing.address_of(user) if mailing.next_due(user, theirs, now) <= local else ""
        if address and (delivery := _claim(user, local.date(), now)):
            _deliver(delivery, address, now)


def send_now(user: User, digest: Digest, address: str) -> None:
    """Mail a digest that was asked for, and record how that went. The daily one still goes at its hour."""
    today = Delivery.objects.get_or_create(user=user, day=digest.until.date(), defaults={"due_at": digest.until})[0]
    row = Delivery.objects.filter(id=today.pk)
    try:
        mail.send(digest, address)
    except mail.NotSent as error:
        row.update(error=str(error))
        raise
    row.update(error="", mailed=True)


def _claim(user: User, day: date, now: datetime) -> Delivery | None:
    """Return the day's delivery with a lease on it, or None if it is done, not due, or another worker has it."""
    # A laptop that has just woken gets a minute to catch up, or its digest would call the worker stalled.
    waking = Heartbeat.objects.filter(name="worker", at__lt=now - STALLED).exists()
    due_at = now + FIRST_RETRY if waking else now
    delivery = Delivery.objects.get_or_create(user=user, day=day, defaults={"due_at": due_at})[0]
    open_or_empty = Q(done_at=None) | Q(attempts=0)
    free = Delivery.objects.filter(open_or_empty, id=delivery.pk, due_at__lte=now)
    return delivery if free.update(done_at=None, due_at=now + LEASE, attempts=F("attempts") + 1) else None


def _deliver(delivery: Delivery, address: str, now: datetime) -> None:
    row = Delivery.objects.filter(id=delivery.pk)
    earlier = Delivery.objects.filter(user=delivery.user, done_at__lt=now).order_by("-done_at")
    # It takes up where the last one ended, so that a late or missed day is neither lost nor told twice.
    since = max(earlier.values_list("done_at", flat=True).first() or now - DAY, now - WEEK)
    this_week = earlier.filter(done_at__gt=now - WEEK).values_list("remedies", flat=True)
    reported = {remedy for remedies in this_week for remedy in remedies}
    bookmark = f"digest {delivery.user_id}"  # a transcript's own times do not say when it arrived
    covered = Heartbeat.objects.filter(name=bookmark).first()
    arrived = LastIds.of(delivery.user)
    try:
        digest = compose(delivery.user, now, since, LastIds(**covered.detail) if covered else None)
        if digest and (digest.has_news or set(_remedies(digest)) - reported):
            mail.send(digest, address, _message_id(delivery))
            row.update(done_at=now, error="", mailed=True, remedies=_remedies(digest))
        else:
            row.update(done_at=now, due_at=now, attempts=0)
    except Exception as error:
        logger.exception("The digest of %s was not sent", delivery)
        wait = min(FIRST_RETRY * 2 ** min(delivery.attempts, 10), LAST_RETRY)
        cause = str(error) if isinstance(error, mail.NotSent) else "it could not be written; the worker's log says why"
        row.update(due_at=now + wait, error=cause)
    else:
        Heartbeat.record(bookmark, **vars(arrived))


def _remedies(digest: Digest) -> list[str]:
    """Return what identifies the digest's problems: a problem's text changes with time, but its remedy does not."""
    return [problem.remedy for problem in digest.problems]


def _message_id(delivery: Delivery) -> str:
    """Return the same id at every attempt, so that a mailbox drops the copy if a worker dies just after sending."""
    return f"<{salted_hmac('digest', f'{delivery.user_id} {delivery.day}').hexdigest()}@toldonce.invalid>"

"""Whether a user's digest is mailed, where to and when, and what keeps it from going."""

from datetime import date, datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from learning.models.digest import Delivery, DigestSchedule
from learning.text.formatting import day, moment
from sessions_app.accounts.tokens import local_user
from sessions_app.models import User

DAY = timedelta(days=1)
MIN_GAP = timedelta(hours=6)  # between digests, since a change of time zone can start the next day at once
OVERDUE = timedelta(minutes=15)


def address_of(user: User) -> str:
    """Return the address for the user's digest, or "". TOLDONCE_EMAIL_TO is the local user's fallback."""
    if not user.email and settings.EMAIL_TO and user == local_user():
        return str(settings.EMAIL_TO)
    return user.email


def schedule_of(user: User) -> DigestSchedule:
    return getattr(user, "digest_schedule", None) or DigestSchedule()


def recent_deliveries(now: datetime) -> QuerySet[Delivery]:
    """Return every user's deliveries of the days that are, or border on, today in some time zone."""
    return Delivery.objects.filter(day__range=(now.date() - 2 * DAY, now.date() + 2 * DAY))


def next_due(user: User, recent: list[Delivery], now: datetime) -> datetime:
    """Return when the user's next digest is due, in their zone. The time is past if today's is still to be sent."""

    def hour_on(when: date) -> datetime:
        return datetime.combine(when, schedule_of(user).at, user.zone)

    due_day = now.astimezone(user.zone).date()
    waits = []
    for delivery in sorted(recent, key=lambda delivery: delivery.day):
        if not delivery.done_at:
            if delivery.day == due_day:
                waits.append(delivery.due_at)
        elif not delivery.was_empty:
            due_day = max(due_day, delivery.day + DAY)
            waits.append(delivery.done_at + MIN_GAP)
        elif delivery.done_at.astimezone(user.zone) >= hour_on(delivery.day):  # else a later hour was chosen since
            due_day = max(due_day, delivery.day + DAY)
    return max([hour_on(due_day), *(wait.astimezone(user.zone) for wait in waits)])


def describe(user: User) -> str:
    """Return words such as "By mail to sam@example.com, last on 26 Mar. The next is due on 27 Mar 08:00"."""
    if reason := _why_not_wanted(user):
        return f"Only on the dashboard: {reason}"
    if found := fault(user):
        return f"Not being mailed: {found[0]}"
    last = _deliveries(user).filter(mailed=True).first()
    went = f"last on {day(last.day)}" if last else "but none has gone yet"
    due = _due(user)
    when = f"on {moment(due)}" if due > timezone.now() else "now"
    return f"By mail to {address_of(user)}, {went}. The next is due {when}"


def fault(user: User) -> tuple[str, str] | None:
    """Return why a digest that should be mailed is not, and the remedy. A failure lasts until a mail gets through."""
    if _why_not_wanted(user):
        return None
    if not address_of(user):
        return "you have no email address", "Add one in the admin, under Users and digests, or turn the mail off there."
    if task := PeriodicTask.objects.filter(task="learning.tasks.send_digests", enabled=False).first():
        return f"the task “{task.name}” is switched off", "A superuser can enable it under Periodic tasks in the admin."
    latest = _deliveries(user).exclude(mailed=False, error="").first()
    if latest and latest.error:
        return latest.error, "Check the TOLDONCE_EMAIL_* settings, then run `toldonce digest --send`."
    if (due := _due(user)) < timezone.now() - OVERDUE:
        remedy = "Check that the worker runs, and that the digest's periodic task in the admin runs every minute."
        return f"it was due on {moment(due)}, and no worker has tried to send it", remedy
    return None


def _why_not_wanted(user: User) -> str:
    if not settings.EMAIL_HOST:
        return "no mail server is set"
    return "" if schedule_of(user).enabled else "your daily mail is turned off"


def _deliveries(user: User) -> QuerySet[Delivery]:
    """Return the user's deliveries, newest first, without those that a fast clock dated ahead."""
    return Delivery.objects.filter(user=user, day__lte=timezone.localdate() + DAY).order_by("-day")


def _due(user: User) -> datetime:
    now = timezone.now()
    return next_due(user, list(recent_deliveries(now).filter(user=user)), now)

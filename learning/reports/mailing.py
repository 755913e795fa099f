"""Whether a user's digest is mailed, where to, and how that last went."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from learning.models.digest import Delivery, DigestSchedule
from learning.text.formatting import day
from sessions_app.accounts.tokens import local_user
from sessions_app.models import User


def address_of(user: User) -> str:
    """Return the address for the user's digest, or "". TOLDONCE_EMAIL_TO is the local user's fallback."""
    if not user.email and settings.EMAIL_TO and user == local_user():
        return str(settings.EMAIL_TO)
    return user.email


def describe(user: User) -> str:
    """Return words such as "By mail to sam@example.com, last on 26 Mar"."""
    if reason := _why_not_mailed(user):
        return f"Only on the dashboard: {reason}"
    mailed = Delivery.objects.filter(user=user, mailed=True, day__lte=timezone.localdate() + timedelta(days=1))
    last = mailed.order_by("-day").values_list("day", flat=True).first()
    when = f"last on {day(last)}" if last else "but none has gone yet"
    return f"By mail to {address_of(user)}, {when}"


def failure(user: User) -> str:
    """Return why the user's latest digest has not gone, for as long as it is still being tried."""
    if _why_not_mailed(user):
        return ""
    now = timezone.now()
    around_now = (now - timedelta(days=2), now + timedelta(days=1))
    recent = Delivery.objects.filter(user=user, attempts__gt=0, due_at__range=around_now)
    return recent.order_by("-day").values_list("error", flat=True).first() or ""


def _why_not_mailed(user: User) -> str:
    if not settings.EMAIL_HOST:
        return "no mail server is set"
    if DigestSchedule.objects.filter(user=user, enabled=False).exists():
        return "your daily mail is turned off"
    return "" if address_of(user) else "you have no email address"

"""Whether a user's digest is mailed, where to, and how that last went."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from learning.models.digest import Delivery, DigestSchedule
from learning.text.formatting import day
from sessions_app.accounts.tokens import local_user
from sessions_app.models import User


def address_of(user: User) -> str:
    return user.email or (settings.EMAIL_TO if settings.EMAIL_TO and user == local_user() else "")


def describe(user: User) -> str:
    """Returns words such as "By mail to sam@example.com, last on 26 Mar"."""
    if reason := _why_not(user):
        return f"Only on the dashboard: {reason}"
    mailed = Delivery.objects.filter(user=user, mailed=True, day__lte=timezone.localdate() + timedelta(days=1))
    last = mailed.order_by("-day").values_list("day", flat=True).first()
    return f"By mail to {address_of(user)}, {f'last on {day(last)}' if last else 'but none has gone yet'}"


def failure(user: User) -> str:
    """Returns why the user's latest digest has not gone, for as long as it is still being tried."""
    if _why_not(user):
        return ""
    now, near = timezone.now(), timedelta(days=1)
    recent = Delivery.objects.filter(user=user, attempts__gt=0, due_at__range=(now - 2 * near, now + near))
    return recent.order_by("-day").values_list("error", flat=True).first() or ""


def _why_not(user: User) -> str:
    if not settings.EMAIL_HOST:
        return "no mail server is set"
    if DigestSchedule.objects.filter(user=user, enabled=False).exists():
        return "your daily mail is turned off"
    return "" if address_of(user) else "you have no email address"

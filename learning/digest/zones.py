"""A user's time zone."""

from zoneinfo import ZoneInfo

from django.utils import timezone

from sessions_app.models import User


def zone_of(user: User) -> ZoneInfo:
    """The server's, if theirs is empty or unknown."""
    try:
        return ZoneInfo(user.time_zone)
    except (LookupError, ValueError, OSError):
        return timezone.get_default_timezone()

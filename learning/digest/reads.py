"""Whether the digest is getting through."""

from datetime import timedelta

from django.utils import timezone

from learning.models.digest import Delivery
from sessions_app.models import User


def mail_failure(user: User) -> str:
    """Why the user's latest digest, if it is recent, has not gone. Empty when all is well."""
    recent = Delivery.objects.filter(user=user, attempts__gt=0, due_at__gte=timezone.now() - timedelta(days=2))
    return recent.order_by("-day").values_list("error", flat=True).first() or ""

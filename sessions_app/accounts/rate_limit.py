"""A token bucket for each device, kept as the time by which its events so far are paid for."""

import math
import time

from django.conf import settings
from django.db.models import F, Value
from django.db.models.functions import Greatest

from sessions_app.models import Device


def seconds_to_wait(device: Device) -> int:
    """An upload is let in while any allowance is left, so that none is too large ever to pass."""
    if device.charged_at > (now := time.time()):  # the clock was set back, which must not add to the debt
        ahead = Device.objects.filter(id=device.pk, charged_at__gt=now)
        ahead.update(paid_until=F("paid_until") - F("charged_at") + now, charged_at=now)
        device.refresh_from_db()
    return max(0, math.ceil(device.paid_until - now - _cost(settings.EVENTS_BURST)))


def charge(device: Device, events: int) -> None:
    now = time.time()
    paid_until = Greatest(F("paid_until"), Value(now)) + _cost(max(events, 1))
    Device.objects.filter(id=device.pk).update(paid_until=paid_until, charged_at=now)


def _cost(events: int) -> float:
    return float(events * 60 / settings.EVENTS_PER_MINUTE)

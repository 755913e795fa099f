"""Each device's upload allowance.

Every event costs a fraction of a second, which is added to the device's `paid_until`. The device must wait while that
time is further ahead than the cost of one burst.
"""

import math
import time

from django.conf import settings
from django.db.models import F, Value
from django.db.models.functions import Greatest

from sessions_app.models import Device


def seconds_to_wait(device: Device) -> int:
    """Returns 0 while any allowance is left, so that even an upload larger than a whole burst gets its turn."""
    now = _time_for(device)
    return max(0, math.ceil(device.paid_until - now - _cost(settings.EVENTS_BURST)))


def charge(device: Device, events: int) -> None:
    now = _time_for(device)
    paid_until = Greatest(F("paid_until"), Value(now)) + _cost(max(events, 1))
    Device.objects.filter(id=device.pk).update(paid_until=paid_until, charged_at=now)


def _time_for(device: Device) -> float:
    """Returns the time, but never one before the last charge, so that a clock set back adds nothing to the debt."""
    return max(time.time(), device.charged_at)


def _cost(events: int) -> float:
    return float(events * 60 / settings.EVENTS_PER_MINUTE)

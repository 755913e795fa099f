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

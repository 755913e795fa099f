"""A token bucket for each device, kept as one number: the time by which its events so far are paid for."""

import math
import time

from django.conf import settings
from django.db.models import F, Value
from django.db.models.functions import Greatest

from sessions_app.models import Device


def seconds_to_wait(device: Device) -> int:
    """An upload is let in while any allowance is left, so that none is too large ever to pass."""
    return max(0, math.ceil(device.paid_until - time.time() - _cost(settings.EVENTS_BURST)))


def charge(device: Device, events: int) -> None:
    paid_until = Greatest(F("paid_until"), Value(time.time())) + _cost(max(events, 1))
    Device.objects.filter(id=device.pk).update(paid_until=paid_until)


def _cost(events: int) -> float:
    return float(events * 60 / settings.EVENTS_PER_MINUTE)

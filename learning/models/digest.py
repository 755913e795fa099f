from datetime import time

from django.db import models

from sessions_app.models import User


class DigestSchedule(models.Model):
    """When a user's digest is mailed. A user without a row has the defaults."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="digest_schedule")
    enabled = models.BooleanField(default=True)
    at = models.TimeField(default=time(8), help_text="In the user's time zone.")

    def __str__(self) -> str:
        return f"{self.user} at {self.at:%H:%M}" if self.enabled else f"{self.user}: off"


class Delivery(models.Model):
    """One user's digest for one day of their calendar. It holds nothing from a transcript."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    day = models.DateField(db_index=True)
    due_at = models.DateTimeField()  # each attempt postpones it, so no other worker sends it and a failure waits
    attempts = models.IntegerField(default=0)  # by the worker, at mailing it
    error = models.TextField(blank=True)
    done_at = models.DateTimeField(null=True, blank=True)
    mailed = models.BooleanField(default=False)  # by the worker or `digest --send`; an empty digest is not mailed
    remedies = models.JSONField(default=list, blank=True)  # of the problems that it reported, so as to tell new ones

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = [models.UniqueConstraint(fields=["user", "day"], name="one_digest_a_day")]

    def __str__(self) -> str:
        return f"{self.user} on {self.day}"

    @property
    def was_empty(self) -> bool:
        """Whether the worker found nothing to say. The day's digest can then still go, at a later hour."""
        return self.done_at is not None and not self.attempts

from __future__ import annotations

from django.db import models
from django.utils import timezone

from learning.models.memories import Memory
from sessions_app.common.guards.record import ALLOWED
from sessions_app.models import Event, User
from sessions_app.transcripts.events import Outcome


class Guard(models.Model):
    """A check on tool calls or on finishing, attached to a memory. It acts only while the memory is active."""

    class Mode(models.TextChoices):
        OFF = "off"
        WARN = "warn"
        ASK = "ask"
        BLOCK = "block"

    memory = models.OneToOneField(Memory, models.CASCADE, related_name="guard")
    patterns = models.JSONField(default=dict)  # a list for each field of `common.guards.record.Patterns`
    mode = models.CharField(max_length=8, choices=Mode, default=Mode.OFF)
    proposed = models.BooleanField(default=False)  # Toldonce proposed it, and no person has changed it
    from_reader = models.BooleanField(default=False)  # proposed by the reader, so a guess does not replace it
    backtest = models.JSONField(default=dict, blank=True)  # a `guards.backtest.BacktestResult`

    def __str__(self) -> str:
        fields = (f"{name} {', '.join(patterns)}" for name, patterns in sorted(self.patterns.items()) if patterns)
        return f"{self.mode}: {'; '.join(fields)}"


class ShownGuard(models.Model):
    """A guard that an agent proposed, as the approval dialog showed it. See `mcp/shown_guards.py`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    sentence = models.TextField()
    patterns = models.JSONField()
    mode = models.CharField(max_length=8, choices=Guard.Mode)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.sentence


class GuardHitQuerySet(models.QuerySet["GuardHit"]):
    def with_overrides(self) -> GuardHitQuerySet:
        """Annotate `is_override`: whether the call ran all the same. Unless it was allowed, its transcript tells."""
        ran = Event.objects.filter(
            session__owner=models.OuterRef("user"),
            session__sid=models.OuterRef("sid"),
            call_id=models.OuterRef("call_id"),
            outcome__in=(Outcome.OK, Outcome.FAILED),
        )
        is_override = models.Q(mode=ALLOWED) | (~models.Q(mode=Guard.Mode.BLOCK) & models.Exists(ran))
        return self.annotate(is_override=is_override)

    def overridden(self) -> GuardHitQuerySet:
        return self.with_overrides().filter(is_override=True)  # type: ignore[misc]


class GuardHit(models.Model):
    """A guard matched a call. A hit belongs to the memory, so that it outlives changes to the guard."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="hits")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    sid = models.CharField(max_length=200, db_index=True)
    call_id = models.CharField(max_length=200)
    mode = models.CharField(max_length=8, choices=[*Guard.Mode.choices, (ALLOWED, "Allowed")])
    subject = models.CharField(max_length=300, blank=True)  # the command or the path, redacted
    at = models.DateTimeField(default=timezone.now)

    objects = GuardHitQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["memory", "user", "sid", "call_id"], name="one_hit_a_call")]

    def __str__(self) -> str:
        return f"{self.mode} {self.subject}"

    @property
    def outcome(self) -> str:
        """Words such as "ask, overridden". The hit must have been loaded through `with_overrides`."""
        return f"{self.mode}, overridden" if vars(self)["is_override"] and self.mode != ALLOWED else self.mode

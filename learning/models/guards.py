from django.db import models
from django.utils import timezone

from learning.models.memories import Memory
from sessions_app.models import User


class Guard(models.Model):
    """A check on tool calls, attached to a memory. It acts only while the memory is active."""

    class Kind(models.TextChoices):
        COMMAND = "command"
        PATH = "path"
        CONTENT = "content"

    class Mode(models.TextChoices):
        OFF = "off"
        WARN = "warn"
        ASK = "ask"
        BLOCK = "block"

    memory = models.OneToOneField(Memory, models.CASCADE, related_name="guard")
    kind = models.CharField(max_length=8, choices=Kind)
    pattern = models.CharField(max_length=500)
    mode = models.CharField(max_length=8, choices=Mode, default=Mode.OFF)

    def __str__(self) -> str:
        return f"{self.mode} {self.kind} {self.pattern}"


class Serving(models.Model):
    """A memory was given to a session, which may not have been stored yet."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="servings")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    sid = models.CharField(max_length=200, db_index=True)
    via = models.CharField(max_length=12)  # briefing or recall
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"m{self.memory_id} to {self.sid}"

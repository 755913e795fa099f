from django.db import models
from django.utils import timezone

from learning.models.memories import Memory
from sessions_app.models import Project, User


class TypedWords(models.Model):
    """What a person typed in a running session, redacted, before its transcript is sent. See `memories/typed.py`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    sid = models.CharField(max_length=200)
    text = models.TextField()
    at = models.DateTimeField(default=timezone.now)
    # Set on the words that a memory was made from, which become its evidence once their turn is stored.
    memory = models.ForeignKey(Memory, models.CASCADE, null=True, blank=True, related_name="+")

    class Meta:
        verbose_name_plural = "typed words"

    def __str__(self) -> str:
        return self.text

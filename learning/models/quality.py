from django.db import models
from django.utils import timezone

from sessions_app.models import Session


class QualityAnchor(models.Model):
    """A session that its owner labelled."""

    class Label(models.TextChoices):
        GREAT = "great"
        GOOD = "good"
        MEH = "meh"
        BAD = "bad"
        FRUSTRATED = "frustrated"

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="quality_anchor")
    label = models.CharField(max_length=12, choices=Label)
    labelled_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.session}: {self.label}"


class Quality(models.Model):
    """How a session seems to have gone. `behaviour` holds a `quality.behaviour.Behaviour`."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="quality")
    score = models.FloatField()  # 0 to 1
    doubt = models.FloatField()  # how much a label on this session would teach
    behaviour = models.JSONField()

    class Meta:
        verbose_name_plural = "quality"

    def __str__(self) -> str:
        return f"{self.session}: {self.score:.2f}"

from django.db import models

from sessions_app.models import Session


class Feedback(models.Model):
    """A turn judged a correction, an approval or a decision."""

    class Kind(models.TextChoices):
        CORRECTION = "correction"
        APPROVAL = "approval"
        DECISION = "decision"

    session = models.ForeignKey(Session, models.CASCADE, related_name="feedback")
    uuid = models.CharField(max_length=200)
    kind = models.CharField(max_length=12, choices=Kind)
    author = models.CharField(max_length=8, default="person")  # the agent states decisions too
    timestamp = models.DateTimeField()
    text = models.TextField()
    reason = models.TextField(blank=True)  # of a decision
    # What was corrected or approved, each as {uuid, tool, subject}. The tool is empty for something the agent said.
    actions = models.JSONField(default=list, blank=True)
    confidence = models.FloatField()
    frustration = models.FloatField(default=0)  # 0 to 1
    labelled = models.BooleanField(default=False)  # by a person, not by the classifier
    turn = models.BigIntegerField(default=0, editable=False)  # the id of the event that opens its turn

    class Meta:
        verbose_name_plural = "feedback"
        constraints = [models.UniqueConstraint(fields=["session", "uuid", "kind"], name="one_feedback_a_kind")]

    def __str__(self) -> str:
        return self.text[:80]


class FeedbackLabel(models.Model):
    """A person's verdict on one turn. Rebuilding reads it, and never changes it."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    uuid = models.CharField(max_length=200)
    kinds = models.JSONField(default=list, blank=True)  # empty: the turn is not feedback

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "uuid"], name="one_label_a_turn")]

    def __str__(self) -> str:
        return f"{self.uuid}: {', '.join(self.kinds) or 'none'}"

from django.db import models
from django.db.models import Q

from sessions_app.models import Project, Session


class Job(models.Model):
    """The state of one stage of learning for one session or project. These rows are the queue."""

    stage = models.CharField(max_length=20)
    session = models.ForeignKey(Session, models.CASCADE, null=True, blank=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="+")
    due_at = models.DateTimeField(null=True, blank=True)  # null: up to date
    wanted = models.IntegerField(default=0)  # counts requests, to tell if one came in while it ran
    priority = models.FloatField(default=0)
    holder = models.CharField(max_length=200, blank=True)
    leased_until = models.DateTimeField(null=True, blank=True)
    attempts = models.IntegerField(default=0)
    error = models.TextField(blank=True)
    rests_until = models.DateTimeField(null=True, blank=True)  # its last success, plus the stage's limit
    version = models.CharField(max_length=200, blank=True)  # of the code that last ran it

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["stage", "session"], name="one_job_a_session"),
            models.UniqueConstraint(fields=["stage", "project"], name="one_job_a_project"),
        ]
        indexes = [models.Index(fields=["-priority"], condition=Q(due_at__isnull=False), name="due_jobs")]

    def __str__(self) -> str:
        return f"{self.stage} of {self.session or self.project}"


class Checkpoint(models.Model):
    """How far a stage has read a long session, and what it knew there."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+", db_index=False)
    stage = models.CharField(max_length=20)
    start = models.BigIntegerField()  # the id of the prompt that the next run starts from
    newest = models.BigIntegerField()  # the id of the last event that was read
    basis = models.JSONField()  # the checkpoint holds while this is unchanged
    state = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "stage"], name="one_checkpoint_a_stage")]

    def __str__(self) -> str:
        return f"{self.stage} of {self.session}"

from datetime import UTC, datetime

from django.db import models
from django.db.models import Q

from sessions_app.models import Project, Session

Target = Session | Project  # what a job is about
RUN_ORDER = ("-live", "wave", "-ended_at", "id")  # live work, then history a wave at a time, newest first
LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


class Job(models.Model):
    """The state of one stage of learning for one session or project. These rows are the queue."""

    stage = models.CharField(max_length=20)
    session = models.ForeignKey(Session, models.CASCADE, null=True, blank=True, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="+")
    due_at = models.DateTimeField(null=True, blank=True)  # null: up to date
    wanted = models.IntegerField(default=0)  # counts requests, to tell if one came in while it ran
    live = models.BooleanField(default=False)  # it was asked for by a session in progress, or by a person
    wave = models.SmallIntegerField(default=0)  # its stage's
    ended_at = models.DateTimeField(default=LONG_AGO)  # of the newest session that it was asked for
    holder = models.CharField(max_length=200, blank=True)  # the host, process and claim that is running it
    leased_until = models.DateTimeField(null=True, blank=True)
    attempts = models.IntegerField(default=0)
    error = models.TextField(blank=True)
    rests_until = models.DateTimeField(null=True, blank=True)  # its last success, plus the stage's rest period
    version = models.CharField(max_length=200, blank=True)  # of the code that last ran it
    state = models.JSONField(default=dict, blank=True)  # where the stage stopped: see `jobs.saved_state`

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["stage", "session"], name="one_job_a_session"),
            models.UniqueConstraint(fields=["stage", "project"], name="one_job_a_project"),
        ]
        indexes = [models.Index(fields=RUN_ORDER, condition=Q(due_at__isnull=False), name="due_jobs")]

    def __str__(self) -> str:
        return f"{self.stage} of {self.target}"

    @property
    def target(self) -> Target:
        target = self.session or self.project
        assert target
        return target

from django.db import models

from sessions_app.models import Project, Session


class Summary(models.Model):
    """A session in a few lines, written without a model."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="summary")
    title = models.CharField(max_length=200)
    text = models.TextField()
    goal = models.TextField(blank=True)
    outcome = models.TextField(blank=True)
    files = models.JSONField(default=list, blank=True)  # changed, most edited first

    class Meta:
        verbose_name_plural = "summaries"

    def __str__(self) -> str:
        return self.title


class Work(models.Model):
    """What one session did on one branch. `facts` holds a `summaries.facts.Facts`."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="work")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    branch = models.CharField(max_length=200, blank=True)
    ended_at = models.DateTimeField()
    facts = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["project", "-ended_at"]), models.Index(fields=["project", "branch"])]

    def __str__(self) -> str:
        return f"{self.session} on {self.branch}"

from django.db import models

from sessions_app.models import Project, Session


class FileHistory(models.Model):
    """What a project's sessions have shown about which file comes next."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    version = models.IntegerField()  # of the code that wrote `packed`
    learned_at = models.DateTimeField()
    likely = models.JSONField(default=dict)  # by branch, the files likely to be opened first; "" is any branch
    hot = models.JSONField(default=list)  # the files worked on most of late
    packed = models.BinaryField()  # it is long, so it comes last: SQLite reads a row only as far as it needs

    class Meta:
        verbose_name_plural = "file histories"

    def __str__(self) -> str:
        return f"files of {self.project}"


class FileScore(models.Model):
    """How one way of naming the next file did in one session on one day. Each figure is a sum over its steps."""

    class Method(models.TextChoices):
        RANKER = "ranker"
        RECENT = "recent"
        TRANSITIONS = "transitions"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    day = models.DateField()
    method = models.CharField(max_length=12, choices=Method)
    steps = models.IntegerField(default=0)
    hit_1 = models.IntegerField(default=0)
    hit_3 = models.IntegerField(default=0)
    hit_5 = models.IntegerField(default=0)
    precision_5 = models.FloatField(default=0)
    recall_5 = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "session", "day", "method"], name="one_score_a_day")]

    def __str__(self) -> str:
        return f"{self.method} on {self.day}"

from __future__ import annotations

from django.db import models
from django.db.models import Q
from django.utils import timezone

from sessions_app.models import Project, Session, User, shared_with
from sessions_app.projects import with_shared


class MemoryQuerySet(models.QuerySet["Memory"]):
    def visible_to(self, user: User) -> MemoryQuerySet:
        """The user's own, and the active ones of projects shared with them. Only the owner curates."""
        return self.filter(Q(owner=user) | Q(project_id__in=shared_with(user), status=Memory.Status.ACTIVE))

    def active_for(self, user: User, project: Project | None) -> MemoryQuerySet:
        """What applies to `user`'s sessions in `project`."""
        scope = Q(owner=user, project=None)
        if project:
            scope |= Q(project__in=with_shared(project))
        return self.visible_to(user).filter(scope, status=Memory.Status.ACTIVE)


class Memory(models.Model):
    """Something worth telling a later session."""

    class Kind(models.TextChoices):
        CORRECTION = "correction"
        PREFERENCE = "preference"
        DECISION = "decision"
        PITFALL = "pitfall"

    class Status(models.TextChoices):
        SUGGESTED = "suggested"
        ACTIVE = "active"
        DISMISSED = "dismissed"
        RETIRED = "retired"

    class Tier(models.TextChoices):
        ANCHORS = "anchors"
        LONGTERM = "longterm"

    class Origin(models.TextChoices):
        LEARNED = "learned"
        PERSON = "person"
        AGENT = "agent"
        LLM = "llm"

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="memories")
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.PREFERENCE)
    status = models.CharField(max_length=12, choices=Status, default=Status.SUGGESTED)
    tier = models.CharField(max_length=12, choices=Tier, default=Tier.LONGTERM)
    origin = models.CharField(max_length=12, choices=Origin, default=Origin.LEARNED)
    text = models.TextField()
    score = models.FloatField(default=0)
    session_count = models.IntegerField(default=0)
    peak_frustration = models.FloatField(default=0)
    first_seen_at = models.DateTimeField(null=True, blank=True)
    last_seen_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    activated_at = models.DateTimeField(null=True, blank=True)
    written_in = models.CharField(max_length=300, blank=True)  # the instruction file that already states it

    objects = MemoryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "memories"
        ordering = ["-score", "id"]

    def __str__(self) -> str:
        return self.text


class Evidence(models.Model):
    """A turn or a tool call that a memory came from."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="evidence")
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    uuid = models.CharField(max_length=200)
    quote = models.TextField()
    timestamp = models.DateTimeField()

    class Meta:
        verbose_name_plural = "evidence"
        constraints = [models.UniqueConstraint(fields=["memory", "session", "uuid"], name="cited_once")]

    def __str__(self) -> str:
        return self.quote

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection
from datetime import datetime

from django.db import models
from django.db.models import Q
from django.utils import timezone

from learning.text.formatting import counted
from sessions_app.models import Project, Session, User, shared_with
from sessions_app.projects.sharing import with_shared

# Memories from a repository's rules file that the person has never accepted. No agent or model is given their text.
OFFERED = Q(origin="repository", activated_at=None)


class MemoryQuerySet(models.QuerySet["Memory"]):
    def visible_to(self, user: User) -> MemoryQuerySet:
        """Returns the user's own memories, and the rules of projects shared with them. Only the owner curates.

        The counts and dates of another's rule include private sessions. Show them only after `Memory.count_only`.
        """
        return self.filter(Q(owner=user) | Q(project_id__in=shared_with(user), status=Memory.Status.ACTIVE))

    def in_scope(self, owner: User | int, project: Project | None) -> MemoryQuerySet:
        """Returns the owner's memories for `project` and for everywhere, without what only a file holds."""
        memories = self.filter(Q(project=project) | Q(project=None), owner=owner)
        return memories.exclude(status=Memory.Status.WRITTEN).exclude(OFFERED)

    def untouched(self) -> MemoryQuerySet:
        """Returns the suggestions that learning may reword or delete: see `Memory.derived`."""
        return self.filter(status=Memory.Status.SUGGESTED, origin__in=Memory.BY_LEARNING, curated=False)

    def active_for(self, user: User, project: Project | None) -> MemoryQuerySet:
        """Returns the rules that apply to `user`'s sessions in `project`."""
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
        WRITTEN = "written"  # a rule of an instruction file that nobody has enforced

    class Tier(models.TextChoices):
        ANCHORS = "anchors", "anchors (told first)"
        LONGTERM = "longterm", "longterm (told if there is room)"

    class Origin(models.TextChoices):
        LEARNED = "learned"
        REPOSITORY = "repository"  # offered by its rules file
        PERSON = "person"
        AGENT = "agent"
        LLM = "llm"
        FILE = "file"

    BY_LEARNING = (Origin.LEARNED, Origin.LLM)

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
    taken_back_at = models.DateTimeField(null=True, blank=True)  # of a rule: its owner asked to forget it
    written_in = models.CharField(max_length=300, blank=True)  # the instruction file that already states it
    line = models.IntegerField(null=True, blank=True)  # of a rule read from that file; None once the line is gone
    line_text = models.TextField(blank=True)  # of such a rule, by which its line is found again
    comes_from = models.CharField(max_length=320, blank=True)  # of a pitfall: the line that advises its command
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="replacements")
    curated = models.BooleanField(default=False)  # a person shaped it, so learning only adds evidence
    scope_chosen_at = models.DateTimeField(
        null=True, blank=True
    )  # when a person last moved it, or merged across scopes
    former_labels = models.TextField(blank=True)  # of the memories merged into it: " m12 m15 "
    outright = models.BooleanField(default=False)  # the person stated it as a rule, so once is enough
    # The project whose sessions gave its wording. Only that one rewords a suggestion for everywhere.
    drafted_in = models.ForeignKey(Project, models.SET_NULL, null=True, blank=True, editable=False, related_name="+")
    guard_removed = models.BooleanField(default=False)  # by a person, so none is proposed again
    removed_from_file = models.BooleanField(default=False)  # it was the repository's rules file that took it back
    repeated_despite_file = models.BooleanField(default=False)  # when approved, it was written down and yet repeated
    key = models.CharField(max_length=300, blank=True)  # of a pitfall: its cause, as `Failure.key` gives it
    command = models.CharField(max_length=500, blank=True)  # of a pitfall: the words of the command that fails
    cause_gone_at = models.DateTimeField(null=True, blank=True)  # of a pitfall: when its command worked again

    objects = MemoryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "memories"
        ordering = ["-score", "id"]

    def __str__(self) -> str:
        return self.text

    def count_only(self, evidence: Collection[Evidence]) -> None:
        """Sets, without saving, the counts and dates that the memory would have with only this evidence."""
        sessions = len({one.session_id for one in evidence})
        if sessions < self.session_count:
            self.session_count = sessions
            self.peak_frustration = 0
            self.first_seen_at = min((one.timestamp for one in evidence), default=None)
            self.last_seen_at = max((one.timestamp for one in evidence), default=None)

    @property
    def label(self) -> str:
        return f"m{self.pk}"

    @property
    def stamp(self) -> str:
        """Its id and version, such as "12-9f86d081". It changes with a person's edits, but not with evidence."""
        guard = getattr(self, "guard", None)
        state = [self.text, self.kind, self.status, self.tier, self.project_id, self.is_taken_back]
        state += [guard.patterns, guard.mode] if guard else []
        return f"{self.pk}-{hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:8]}"

    @property
    def derived(self) -> bool:
        """Whether it is a suggestion that nobody has touched, so that learning may reword or delete it."""
        return self.status == self.Status.SUGGESTED and self.origin in self.BY_LEARNING and not self.curated

    @property
    def last_said_at(self) -> datetime:
        return self.last_seen_at or self.created_at

    @property
    def had_to_be_repeated(self) -> bool:
        """Whether it came up again when an instruction file may have stated it, so that the file is not enough."""
        is_said_since = bool(self.last_seen_at and self.activated_at and self.last_seen_at > self.activated_at)
        return self.repeated_despite_file or is_said_since

    @property
    def is_offered(self) -> bool:
        """Whether it is one of `OFFERED`."""
        return self.origin == self.Origin.REPOSITORY and self.activated_at is None

    @property
    def is_taken_back(self) -> bool:
        return self.status == self.Status.ACTIVE and self.taken_back_at is not None

    @property
    def cause_is_gone(self) -> bool:
        """Whether this is a pitfall whose command has worked since it last failed."""
        return self.cause_gone_at is not None and self.cause_gone_at > self.last_said_at

    @property
    def support(self) -> str:
        """Its evidence in a few words, such as "said in 3 sessions": not each of a correction's turns corrects."""
        if self.origin == self.Origin.REPOSITORY and not self.session_count:
            return "from .toldonce/rules.toml"
        if not self.session_count:
            unsupported = {"person": "added by hand", "learned": "from a forgotten session", "file": "from a file"}
            return unsupported.get(self.origin, "suggested by a model")
        verb = {"decision": "decided", "pitfall": "failed"}.get(self.kind, "said")
        return f"{verb} in {counted(self.session_count, 'session')}"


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


class Undo(models.Model):
    """What one action of a person's changed in their memories, as it was before. See memories/undo.py."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    before = models.JSONField(default=dict)  # by model and then by id, the values to put back
    stamps = models.JSONField(default=dict)  # by id, of the memories as the action left them

    def __str__(self) -> str:
        return ", ".join(f"m{pk}" for pk in self.stamps)


class Form(models.TextChoices):
    """What kind of thing a clause is, as far as its own words show."""

    RULE = "rule"  # stated outright as a standing rule: "from now on use tabs"
    ORDER = "order"  # makes sense on its own, and may or may not be meant to last: "open a draft PR"
    QUESTION = "question"  # "does it need tests?", "can you add a test?"
    RETRACTION = "retraction"  # "forget what I said about tabs"
    REMARK = "remark"  # anything else: "you forgot the changelog", "do that first", and most text that is not English


class StoredObservation(models.Model):
    """A clause of a typed turn, or a failed command. Memories are groups of these."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    uuid = models.CharField(max_length=200)  # of the turn or the call
    timestamp = models.DateTimeField()
    kind = models.CharField(max_length=12, choices=Memory.Kind)  # a failure is a pitfall, and a clause never is
    text = models.TextField()  # of a clause: word for word
    form = models.CharField(max_length=12, choices=Form, blank=True)  # of a clause
    frustration = models.FloatField(default=0)
    prompt_hash = models.CharField(max_length=12, blank=True)  # equal for a prompt and a copy that was sent again
    key = models.CharField(max_length=300, blank=True)  # of a failure: its cause, as `Failure.key` gives it
    detail = models.JSONField(default=dict, blank=True)  # of a failure: its command, error and remedy
    model = models.CharField(max_length=200, blank=True)  # the embedder that made the vector
    vector = models.BinaryField(default=b"")

    def __str__(self) -> str:
        return self.text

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


class RepeatNote(models.Model):
    """A subject was raised in a session: by a repeat note, by a dialog, or by both. See `memories/repeat_dialog.py`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    sid = models.CharField(max_length=200)
    at = models.DateTimeField(default=timezone.now)
    clause = models.TextField()  # of the prompt, redacted
    earlier = models.JSONField(default=list, blank=True)  # the ids of the observations that it repeats
    suggestion = models.ForeignKey(Memory, models.SET_NULL, null=True, blank=True, related_name="+")  # if one waited
    asked = models.TextField(blank=True)  # the rule that the dialog showed
    settled = models.BooleanField(default=False)  # a memory has its evidence: a rule, a suggestion or a dismissal

    def __str__(self) -> str:
        return self.clause


class Serving(models.Model):
    """A memory was given to a session, or a rule was left out. The session may not have been stored yet."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="servings")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    sid = models.CharField(max_length=200, db_index=True)
    via = models.CharField(max_length=12)  # see `serving.told.HOW_TOLD`
    left_out = models.CharField(max_length=300, blank=True)  # why; empty if it was given
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"m{self.memory_id} to {self.sid}"


class Instructions(models.Model):
    """A project's instruction files, redacted, as they were when a session last started."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    files = models.JSONField(default=dict)  # text by name
    own_memory = models.JSONField(default=dict, blank=True)  # by provider, the notes that the agent keeps for itself

    class Meta:
        verbose_name_plural = "instructions"

    def __str__(self) -> str:
        return ", ".join(self.files)


class SeenRulesFile(models.Model):
    """The latest version of a repository's rules file that a session has found. See `rules_files/offers.py`."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=16, blank=True)
    changed_at = models.DateTimeField(null=True, blank=True)
    checkout = models.TextField(blank=True)
    memories = models.JSONField(default=dict, blank=True)  # by the fingerprint of each of its rules, a memory's id
    ever_seen = models.JSONField(default=list, blank=True)  # the digests of all versions, and their rules' fingerprints

    def __str__(self) -> str:
        return self.digest

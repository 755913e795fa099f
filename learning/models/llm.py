"""What a language model was asked to read, what it answered and what that cost. All but summaries are originals."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from sessions_app.models import Session, User


def any_llm() -> bool:
    """Whether the sessions of any user are read by an LLM."""
    return bool(settings.LLM_MODEL or settings.LLM_AGENT) or AgentConsent.objects.exclude(agent="").exists()


class AgentConsent(models.Model):
    """A user's answer to the offer of having their own agent read their sessions."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    agent = models.CharField(max_length=20, blank=True)  # empty: they said no
    path = models.TextField(blank=True)  # the PATH that it was found on, which a service does not inherit

    def __str__(self) -> str:
        return f"{self.user}: {self.agent or 'no'}"


class LlmPermit(models.Model):
    """A session that may be sent to the model: it was seen while fresh, or a person asked for it."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="llm_permit")
    summary = models.BooleanField(default=True)  # false: only its turns and failures are to be read
    asked_at = models.DateTimeField(null=True, blank=True)  # by a person: what was typed until then is read at once

    def __str__(self) -> str:
        return str(self.session)


class LlmCall(models.Model):
    """One request and its cost. It holds no text, so it outlives a forgotten session and still counts to the cap."""

    class Outcome(models.TextChoices):
        UNANSWERED = "unanswered"  # under way or timed out: the tokens are the most that it can have cost
        OK = "ok"
        REFUSED = "refused"
        INVALID = "invalid"
        FAILED = "failed"

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    day = models.DateField(default=timezone.localdate, db_index=True)
    task = models.CharField(max_length=20)
    model = models.CharField(max_length=200)
    outcome = models.CharField(max_length=12, choices=Outcome, default=Outcome.UNANSWERED)
    input_tokens = models.IntegerField()
    output_tokens = models.IntegerField()

    def __str__(self) -> str:
        return f"{self.task} on {self.day}: {self.outcome}"


class LlmReply(models.Model):
    """An answer that was paid for, kept so that it is never bought twice."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    quoted = models.ManyToManyField(Session, related_name="+", blank=True)  # other sessions that the request drew on
    task = models.CharField(max_length=20)
    subject = models.CharField(max_length=64)  # what in the session it is about
    model = models.CharField(max_length=200)
    content = models.JSONField(null=True, blank=True)  # None: refused or invalid
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "LLM replies"
        constraints = [models.UniqueConstraint(fields=["session", "task", "subject"], name="bought_once")]

    def __str__(self) -> str:
        return f"{self.task} of {self.session}"


class Reading(models.Model):
    """What the reader made of one typed turn, kept so that no turn is read twice."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="readings", db_index=False)
    uuid = models.CharField(max_length=200)
    timestamp = models.DateTimeField()  # the turn's
    model = models.CharField(max_length=200)
    kinds = models.JSONField(null=True, blank=True)  # of feedback. None: the LLM refused, or gave no answer
    findings = models.JSONField(default=list, blank=True)  # each a `memories.reader.findings.Finding`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "uuid"], name="read_once")]

    def __str__(self) -> str:
        return f"{self.uuid} of {self.session}"


class LlmSummary(models.Model):
    """A session's summary in the model's words. It is current while the agent has said nothing more."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="llm_summary")
    assistant_messages = models.IntegerField()
    model = models.CharField(max_length=200)
    title = models.CharField(max_length=200)
    text = models.TextField()
    topic = models.CharField(max_length=200, blank=True)
    outcome = models.TextField(blank=True)
    bullets = models.JSONField(default=list, blank=True)
    tags = models.JSONField(default=list, blank=True)

    class Meta:
        verbose_name_plural = "LLM summaries"

    def __str__(self) -> str:
        return self.title

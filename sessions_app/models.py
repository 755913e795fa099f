"""What happened: who, where, and each session's events and transcript."""

from __future__ import annotations

from zoneinfo import ZoneInfo

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models import F, Max, Q
from django.utils import timezone

from sessions_app.common import agents, tools
from sessions_app.transcripts import redaction
from sessions_app.transcripts.events import Author, Kind


class User(AbstractUser):
    time_zone = models.CharField(max_length=64, blank=True, help_text="Such as Europe/Paris. Empty: the server's.")

    @property
    def zone(self) -> ZoneInfo:
        """The user's time zone; the server's if theirs is empty or unknown."""
        try:
            return ZoneInfo(self.time_zone)
        except (LookupError, ValueError, OSError):
            return timezone.get_default_timezone()


class Device(models.Model):
    """A machine or program that has a token. Only the token's hash is kept."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="devices")
    name = models.CharField(max_length=100)
    token_hash = models.CharField(max_length=64, unique=True, editable=False)
    # The machine that an MCP token belongs to.
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, editable=False)
    may_ingest = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_heard_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    paid_until = models.FloatField(default=0, editable=False)  # see rate_limit.py
    charged_at = models.FloatField(default=0, editable=False)  # the clock's time when `paid_until` was set

    def __str__(self) -> str:
        return self.name


class ProjectQuerySet(models.QuerySet["Project"]):
    def visible_to(self, user: User) -> ProjectQuerySet:
        return self.filter(Q(owner=user) | Q(id__in=shared_with(user)))

    def latest_first(self) -> ProjectQuerySet:
        """Order by `last`, the end of each project's latest session. Projects with no session come last."""
        return self.annotate(last=Max("sessions__ended_at")).order_by(F("last").desc(nulls_last=True), "slug")


class Project(models.Model):
    """One user's repository. Two users of the same remote have a project each, and may share it with the other."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="projects")
    slug = models.SlugField(max_length=120, unique=True, allow_unicode=True)
    name = models.CharField(max_length=100)
    remote = models.TextField(blank=True)
    ignored = models.BooleanField(default=False)
    kept_apart = models.ManyToManyField("self", blank=True, editable=False)  # the person said so: offer no merge

    objects = ProjectQuerySet.as_manager()

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.slug


class LocationQuerySet(models.QuerySet["Location"]):
    def remotes(self) -> LocationQuerySet:
        """Return the remotes. Folders and names that were sent as JSON have no machine either, and are left out."""
        return self.filter(machine="", address__regex=r"^[^/]+/")


class Location(models.Model):
    """A remote, or a folder on one machine, that belongs to a project."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="locations")
    machine = models.CharField(max_length=100, blank=True)  # empty for a remote
    address = models.TextField()
    mapped = models.BooleanField(default=False)  # by a person, which outranks whatever git says

    objects = LocationQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "address", "machine"], name="one_project_a_location")]

    def __str__(self) -> str:
        return self.address


class Clone(models.Model):
    """One copy of a project's repository, wherever it moves and whatever its remote becomes."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="clones")
    stamp = models.CharField(max_length=64)  # see `repository.clone_stamp`
    folder = models.TextField()  # its main worktree, when last seen
    first_commit = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "stamp"], name="one_project_a_clone")]

    def __str__(self) -> str:
        return self.folder


class FormerSlug(models.Model):
    """The slug of a project that was merged into another, so that links to it still lead somewhere."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="former_slugs")
    slug = models.SlugField(max_length=120, unique=True, allow_unicode=True)

    def __str__(self) -> str:
        return self.slug


class Membership(models.Model):
    """A project shared with another user. It counts once they accept, since it puts rules on their machines."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    accepted = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "project"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"


def shared_with(user: User | int) -> models.QuerySet[Membership, int]:
    """Return the ids of the projects that others share with `user`."""
    return Membership.objects.filter(user=user, accepted=True).values_list("project_id", flat=True)


class SessionQuerySet(models.QuerySet["Session"]):
    def visible_to(self, user: User) -> SessionQuerySet:
        return self.filter(Q(owner=user) | Q(project_id__in=shared_with(user)))

    def find(self, user: User, sid: str) -> Session:
        """Return the session with this id, or the only one whose id starts so. The user's own beats a shared one."""
        visible = self.visible_to(user).select_related("project")
        if exact := sorted(visible.filter(sid=sid), key=lambda session: session.owner_id != user.pk):
            return exact[0]
        candidates = list(visible.filter(sid__startswith=sid)[:2]) if len(sid) >= 4 else []
        if len(candidates) != 1:
            raise Session.DoesNotExist(
                f"Several sessions start with {sid!r}." if candidates else f"No session has the id {sid!r}."
            )
        return candidates[0]

    def with_content(self) -> SessionQuerySet:
        """Leave out the sessions in which nothing was typed or done."""
        return self.filter(Q(user_messages__gt=0) | Q(tool_calls__gt=0))


class Session(models.Model):
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="sessions")
    provider = models.CharField(max_length=50, default=agents.CLAUDE_CODE)
    sid = models.CharField("session id", max_length=200)  # from the transcript; the API's `id`
    machine = models.CharField(max_length=100, blank=True)
    cwd = models.TextField(blank=True)
    root = models.TextField(blank=True)  # the top of its worktree
    git_branch = models.CharField(max_length=200, blank=True)  # the latest
    title = models.CharField(max_length=200, blank=True)  # given by the agent's client
    custom_title = models.CharField(max_length=200, blank=True)  # given by the person
    headless = models.BooleanField(default=False)
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(default=timezone.now)  # of the last event
    closed_at = models.DateTimeField(null=True, blank=True)  # when the SessionEnd hook ran
    user_messages = models.IntegerField(default=0)
    assistant_messages = models.IntegerField(default=0)
    tool_calls = models.IntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    shares_history = models.BooleanField(default=False)  # with a fork or a resumed copy
    changed = models.BooleanField(default=False)  # since learning last took note of it
    parser_version = models.IntegerField(default=0)
    redaction_version = models.IntegerField(default=redaction.VERSION, db_default=1)  # see upkeep/cleaning.py

    objects = SessionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sid", "owner", "provider"], name="one_session_an_id")]
        indexes = [
            models.Index(fields=["project", "-ended_at"]),
            models.Index(fields=["-started_at"]),
            models.Index(fields=["id"], condition=Q(changed=True), name="changed_sessions"),
        ]

    def __str__(self) -> str:
        return self.sid

    @property
    def agent_name(self) -> str:
        return agents.name_of(self.provider)


class GitEvidence(models.Model):
    """What a session's commands showed of its repository. Read only where the folder itself did not say."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="git_evidence")
    tool_calls = models.IntegerField()  # that the session had when it was read
    remotes = models.JSONField(default=list)
    unsure_remotes = models.JSONField(default=list)  # seen while the shell may have been in another folder
    commits = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "git evidence"

    def __str__(self) -> str:
        return f"git evidence of {self.session}"


class Forgotten(models.Model):
    """A session that was removed, so that no rescan brings it back."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    provider = models.CharField(max_length=50)
    sid = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sid", "owner", "provider"], name="forgotten_once")]

    def __str__(self) -> str:
        return self.sid


class Source(models.Model):
    """One transcript file or side file, and how far it has been read."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="sources")
    path = models.TextField()  # a name only: the server never opens it
    offset = models.BigIntegerField(default=0)
    fingerprint = models.BigIntegerField(default=0)
    lines = models.IntegerField(default=0)
    clock = models.DateTimeField(null=True, blank=True)  # the last timestamp read
    state = models.JSONField(default=dict, db_default={}, blank=True)  # what the reader needs to go on from `offset`
    generation = models.IntegerField(default=0)  # how often the file was rewritten
    stamp = models.CharField(max_length=80, blank=True)  # of the file when the importer last finished it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "path"], name="one_source_a_path")]

    def __str__(self) -> str:
        return self.path


class Chunk(models.Model):
    """Redacted transcript lines, compressed with zstd."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="chunks")
    generation = models.IntegerField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"chunk {self.pk}"


class SkippedLine(models.Model):
    source = models.ForeignKey(Source, models.CASCADE, related_name="skipped_lines")
    line = models.IntegerField()
    cause = models.CharField(max_length=200)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.source.path}, line {self.line}: {self.cause}"


class EventQuerySet(models.QuerySet["Event"]):
    def own(self) -> EventQuerySet:
        """Leave out the history that a fork copied from another session."""
        return self.filter(inherited=False)

    def main(self) -> EventQuerySet:
        """Leave out what subagents said and did."""
        return self.filter(agent="")

    def commands(self) -> EventQuerySet:
        return self.filter(tool_name__in=tools.SHELL_TOOLS)

    def edits(self) -> EventQuerySet:
        return self.filter(tool_name__in=tools.WRITE_TOOLS)


class Event(models.Model):
    """The stored form of `transcripts.events.Event`. Within one conversation, ids follow the order written."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="events", db_index=False)
    key = models.BigIntegerField()
    kind = models.CharField(max_length=12, choices=[(kind.value, kind.value) for kind in Kind])
    author = models.CharField(max_length=8, choices=[(author.value, author.value) for author in Author])
    timestamp = models.DateTimeField()
    inherited = models.BooleanField(default=False)
    uuid = models.CharField(max_length=200)
    parent_uuid = models.CharField(max_length=200, blank=True)
    agent = models.CharField(max_length=200, blank=True)
    branch = models.CharField(max_length=200, blank=True)
    message_id = models.CharField(max_length=200, blank=True)
    input_tokens = models.IntegerField(default=0)
    output_tokens = models.IntegerField(default=0)
    tool_name = models.CharField(max_length=200, blank=True)
    call_id = models.CharField(max_length=200, blank=True)
    outcome = models.CharField(max_length=8, blank=True)
    path = models.TextField(blank=True)
    # The long columns come last: SQLite reads a row only as far as the column it needs.
    detail = models.JSONField(default=dict, blank=True)
    text = models.TextField(blank=True)
    tool_input = models.JSONField(default=dict, blank=True)
    tool_output = models.TextField(blank=True)

    objects = EventQuerySet.as_manager()

    class Meta:
        # Key first, so that the same index finds the other sessions that hold an event.
        constraints = [models.UniqueConstraint(fields=["key", "session"], name="one_event_a_key")]
        indexes = [models.Index(fields=["session", "id"])]

    def __str__(self) -> str:
        return f"{self.kind} {self.uuid}"


class UsageQuerySet(models.QuerySet["Usage"]):
    def own(self) -> UsageQuerySet:
        """Leave out the requests that a fork copied from another session."""
        copied = Event.objects.filter(key=models.OuterRef("key"), session=models.OuterRef("session"), inherited=True)
        return self.filter(Q(session__shares_history=False) | ~models.Exists(copied))


class Usage(models.Model):
    """The stored form of `transcripts.parsed.TokenCounts`. It has its own table, so that it is quick to sum."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="usage", db_index=False)
    message_id = models.CharField(max_length=200)
    key = models.BigIntegerField()  # of one of the reply's events
    timestamp = models.DateTimeField()
    llm = models.CharField(max_length=200, blank=True)
    input_tokens = models.IntegerField()
    output_tokens = models.IntegerField()
    cached_tokens = models.IntegerField()
    cache_write_tokens = models.IntegerField()
    hour_cache_write_tokens = models.IntegerField()

    objects = UsageQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "message_id"], name="one_usage_a_reply")]

    def __str__(self) -> str:
        return self.message_id


class Heartbeat(models.Model):
    """When a background task, such as `worker` or `import`, last ran, and what it reported."""

    name = models.CharField(max_length=50, primary_key=True)
    at = models.DateTimeField()
    detail = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def record(cls, name: str, **detail: object) -> None:
        beat = [cls(name=name, at=timezone.now(), detail=detail)]
        cls._default_manager.bulk_create(
            beat, update_conflicts=True, unique_fields=["name"], update_fields=["at", "detail"]
        )


class SignInAttempt(models.Model):
    username = models.CharField(max_length=150)
    address = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.username} from {self.address}"

"""Sessions, feedback and memories as JSON. The routes, `--json` and `export` all give these shapes."""

from typing import Any

from rest_framework import serializers

from learning.guards.description import FIELDS, MAX_PATTERN, Description
from learning.models.feedback import Feedback
from learning.models.guards import Guard
from learning.models.memories import Evidence, Memory
from sessions_app.api.serializers import Serializer
from sessions_app.models import Event, Session, User
from sessions_app.transcripts.events import Author, Kind

ROLE_OF_AUTHOR: dict[str, str] = {Author.PERSON: "user", Author.AGENT: "assistant", Author.MACHINE: "system"}


class SessionRow(serializers.ModelSerializer[Session]):
    """A session, with its summary and its quality."""

    id = serializers.CharField(source="sid")
    project = serializers.CharField(source="project.slug")
    summary_title = serializers.CharField(allow_null=True)
    summary = serializers.CharField(source="summary_text", allow_null=True)
    quality_label = serializers.CharField(allow_null=True)
    quality_score = serializers.FloatField(allow_null=True)

    class Meta:
        model = Session
        fields = read_only_fields = (
            *("id", "provider", "project", "cwd", "git_branch", "started_at", "ended_at"),
            *("user_messages", "assistant_messages", "tool_calls", "input_tokens", "output_tokens"),
            *("summary_title", "summary", "quality_label", "quality_score"),
        )


class EventRow(serializers.ModelSerializer[Event]):
    role = serializers.SerializerMethodField()
    subagent = serializers.CharField(source="agent")
    content_text = serializers.CharField(source="text")
    tool_input_json = serializers.JSONField(source="tool_input")
    tool_output_text = serializers.CharField(source="tool_output")

    class Meta:
        model = Event
        fields = read_only_fields = (
            *("uuid", "role", "kind", "author", "subagent", "inherited", "timestamp", "content_text"),
            *("tool_name", "tool_input_json", "tool_output_text", "outcome"),
        )

    def get_role(self, event: Event) -> str:
        return "tool" if event.kind == Kind.TOOL else ROLE_OF_AUTHOR[event.author]


class FoundSession(Serializer):
    session = serializers.CharField(source="session.sid")
    project = serializers.CharField(source="session.project.slug")
    title = serializers.CharField(source="session.summary_title", allow_null=True)
    git_branch = serializers.CharField(source="session.git_branch")
    ended_at = serializers.DateTimeField(source="session.ended_at")


class SearchResult(FoundSession):
    uuid = serializers.CharField()
    role = serializers.CharField()
    snippet = serializers.CharField()
    highlights = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="The start and end of each match, in code points of the snippet.",
    )
    score = serializers.FloatField()


class FeedbackAction(Serializer):
    uuid = serializers.CharField()
    tool = serializers.CharField(help_text="Empty for something the agent said.")
    subject = serializers.CharField()


class FeedbackRow(serializers.ModelSerializer[Feedback]):
    session = serializers.CharField(source="session.sid")
    project = serializers.CharField(source="session.project.slug")
    actions = FeedbackAction(many=True)

    class Meta:
        model = Feedback
        fields = read_only_fields = (
            *("session", "project", "uuid", "kind", "author", "timestamp", "text", "reason", "actions"),
            *("confidence", "frustration", "labelled"),
        )
        extra_kwargs = {
            "author": {"help_text": "person or agent"},
            "labelled": {"help_text": "Whether a person gave this verdict."},
        }


def pattern_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=MAX_PATTERN, trim_whitespace=False, **options)


def warnings_field() -> serializers.ListField:
    meaning = "A sentence for each rule or guard that the change took away from other projects or people."
    return serializers.ListField(child=serializers.CharField(), help_text=meaning)


class PatternsAndMode(Serializer):
    """What a guard checks, as a list of patterns for each field, and what it does then."""

    mode = serializers.ChoiceField(Guard.Mode.values)

    def get_fields(self) -> dict[str, Any]:
        lists = {name: serializers.ListField(child=pattern_field(), required=False) for name in FIELDS}
        return super().get_fields() | lists


class StoredGuard(PatternsAndMode):
    """A memory's guard."""

    def to_representation(self, instance: Guard) -> dict[str, Any]:
        return {"mode": instance.mode, **Description.of(instance).as_dict()}


class Citation(Serializer):
    session = serializers.CharField(max_length=200)
    uuid = serializers.CharField(max_length=200, help_text="The turn's id.")


def cited_turns(user: User, given: dict[str, Any]) -> list[tuple[Session, str]]:
    """Returns the session and the uuid of each Citation in a checked request's `evidence`."""
    return [(Session.objects.find(user, one["session"]), one["uuid"]) for one in given.get("evidence", ())]


class EvidenceRow(serializers.ModelSerializer[Evidence]):
    session = serializers.CharField(source="session.sid")

    class Meta:
        model = Evidence
        fields = read_only_fields = ("session", "uuid", "quote", "timestamp")


class MemoryRow(serializers.ModelSerializer[Memory]):
    project = serializers.CharField(source="project.slug", allow_null=True)
    evidence = EvidenceRow(many=True)
    guard = StoredGuard(allow_null=True)

    class Meta:
        model = Memory
        fields = read_only_fields = (
            *("id", "project", "kind", "tier", "status", "origin", "text", "session_count", "peak_frustration"),
            *("first_seen_at", "last_seen_at", "written_in", "replaces", "evidence", "guard"),
        )

    def to_representation(self, instance: Memory) -> dict[str, Any]:
        instance.count_only(list(instance.evidence.all()))  # `with_evidence` has left out what the reader may not see
        return super().to_representation(instance)

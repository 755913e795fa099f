"""Sessions and their events."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.urls import path
from django.utils import timezone
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from learning.search.listing import listed_sessions
from sessions_app.api.auth import user_of
from sessions_app.api.serializers import Page, Serializer, optional_text, route
from sessions_app.models import Event, Project, Session, User
from sessions_app.projects.finding import named_project
from sessions_app.transcripts.events import Author, Kind

ROLES = {
    "user": Q(author=Author.PERSON),
    "assistant": Q(author=Author.AGENT) & ~Q(kind=Kind.TOOL),
    "tool": Q(kind=Kind.TOOL),
    "system": Q(author=Author.MACHINE) & ~Q(kind=Kind.TOOL),
}


class SessionRow(Serializer):
    id = serializers.CharField(source="sid")
    provider = serializers.CharField()
    project = serializers.CharField(source="project.slug")
    cwd = serializers.CharField(allow_blank=True)
    git_branch = serializers.CharField(allow_blank=True)
    started_at = serializers.DateTimeField()
    ended_at = serializers.DateTimeField()
    user_messages = serializers.IntegerField()
    assistant_messages = serializers.IntegerField()
    tool_calls = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    summary_title = serializers.CharField(allow_null=True)
    summary = serializers.CharField(source="summary_text", allow_null=True)
    quality_label = serializers.CharField(allow_null=True)
    quality_score = serializers.FloatField(allow_null=True)


class SessionsQuery(Page):
    project = optional_text()
    provider = optional_text()
    days_back = serializers.IntegerField(min_value=1, max_value=36500, required=False)


class Sessions(Serializer):
    sessions = SessionRow(many=True)
    total = serializers.IntegerField()


class EventRow(Serializer):
    uuid = serializers.CharField()
    role = serializers.SerializerMethodField()
    kind = serializers.CharField()
    author = serializers.CharField()
    subagent = serializers.CharField(source="agent", allow_blank=True)
    inherited = serializers.BooleanField()
    timestamp = serializers.DateTimeField()
    content_text = serializers.CharField(source="text", allow_blank=True)
    tool_name = serializers.CharField(allow_blank=True)
    tool_input_json = serializers.JSONField(source="tool_input")
    tool_output_text = serializers.CharField(source="tool_output", allow_blank=True)
    outcome = serializers.CharField(allow_blank=True)

    def get_role(self, event: Event) -> str:
        return (
            "tool" if event.kind == Kind.TOOL else {"person": "user", "agent": "assistant"}.get(event.author, "system")
        )


class EventsQuery(Page):
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=1000)
    roles = serializers.RegexField(r"^((user|assistant|tool|system),?)*$", default="", allow_blank=True)
    tool = optional_text()


class Events(Serializer):
    events = EventRow(many=True)
    total = serializers.IntegerField()


class PreviewQuery(Serializer):
    last_n = serializers.IntegerField(min_value=1, max_value=200, default=10)


class Message(Serializer):
    role = serializers.SerializerMethodField()
    content = serializers.CharField(source="text")
    timestamp = serializers.DateTimeField()
    get_role = EventRow.get_role


class Preview(Serializer):
    id = serializers.CharField()
    messages = Message(many=True)
    total_messages = serializers.IntegerField()


class Filters(Serializer):
    projects = serializers.ListField(child=serializers.CharField())
    providers = serializers.ListField(child=serializers.CharField())


def export(user: User) -> Iterator[dict[str, Any]]:
    return map(SessionRow().to_representation, listed_sessions(user).iterator())


@route(Sessions, SessionsQuery, operation_id="sessions_list")
@api_view()
def sessions(request: Request) -> Response:
    """Sessions, newest first."""
    user, query = user_of(request), SessionsQuery.checked(request.query_params)
    rows = listed_sessions(user)
    if query["project"]:
        rows = rows.filter(project=named_project(user, query["project"]))
    if query["provider"]:
        rows = rows.filter(provider=query["provider"])
    if "days_back" in query:
        rows = rows.filter(ended_at__gte=timezone.now() - timedelta(days=query["days_back"]))
    return Response(Sessions({"sessions": rows[query["offset"] :][: query["limit"]], "total": rows.count()}).data)


@route(SessionRow)
@api_view()
def session(request: Request, sid: str) -> Response:
    """One session."""
    user = user_of(request)
    return Response(SessionRow(listed_sessions(user).get(id=Session.objects.find(user, sid).pk)).data)


@route(Events, EventsQuery)
@api_view()
def events(request: Request, sid: str) -> Response:
    """A session's events in order of time, its subagents' included."""
    query = EventsQuery.checked(request.query_params)
    rows = Session.objects.find(user_of(request), sid).events.order_by("timestamp", "id")
    rows = rows.filter(Q(*(wanted for role, wanted in ROLES.items() if role in query["roles"]), _connector=Q.OR))
    if query["tool"]:
        rows = rows.filter(tool_name=query["tool"])
    return Response(Events({"events": rows[query["offset"] :][: query["limit"]], "total": rows.count()}).data)


@route(Preview, PreviewQuery)
@api_view()
def preview(request: Request, sid: str) -> Response:
    """The last things that the person and the agent said."""
    last_n, found = PreviewQuery.checked(request.query_params)["last_n"], Session.objects.find(user_of(request), sid)
    said = found.events.filter(agent="", kind__in=(Kind.PROMPT, Kind.REPLY)).exclude(text="")
    messages = list(said.order_by("-id")[:last_n])[::-1]
    return Response(Preview({"id": found.sid, "messages": messages, "total_messages": said.count()}).data)


@route(Filters)
@api_view()
def filters(request: Request) -> Response:
    """The values that `project` and `provider` can take."""
    user = user_of(request)
    providers = Session.objects.visible_to(user).order_by("provider").values_list("provider", flat=True).distinct()
    return Response(
        {"projects": Project.objects.visible_to(user).values_list("slug", flat=True), "providers": providers}
    )


urlpatterns = [
    path("sessions", sessions),
    path("sessions/<str:sid>", session),
    path("sessions/<str:sid>/events", events),
    path("sessions/<str:sid>/preview", preview),
    path("filters", filters),
]

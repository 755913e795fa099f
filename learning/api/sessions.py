"""Sessions and their events."""

from datetime import timedelta

from django.db.models import Q
from django.urls import path
from django.utils import timezone
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from learning.search.listing import listed_sessions
from learning.serializers import EventRow, SessionRow
from sessions_app.api.auth import user_of
from sessions_app.api.client_version import refuse_old_client
from sessions_app.api.serializers import PageQuery, Pagination, ProjectQuery, Serializer, optional_text, route
from sessions_app.models import Event, Project, Session, User
from sessions_app.transcripts.events import Author, Kind

EVENTS_OF_ROLE = {
    "user": Q(author=Author.PERSON),
    "assistant": Q(author=Author.AGENT) & ~Q(kind=Kind.TOOL),
    "tool": Q(kind=Kind.TOOL),
    "system": Q(author=Author.MACHINE) & ~Q(kind=Kind.TOOL),
}
SESSIONS = Pagination("sessions", SessionRow)
EVENTS = Pagination("events", EventRow)


class SessionsQuery(PageQuery, ProjectQuery):
    provider = optional_text()
    days_back = serializers.IntegerField(min_value=1, max_value=36500, required=False)


class EventsQuery(PageQuery):
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=1000)
    roles = serializers.RegexField(r"^((user|assistant|tool|system),?)*$", default="", allow_blank=True)  # user,tool
    tool = optional_text()


class PreviewQuery(Serializer):
    last_n = serializers.IntegerField(min_value=1, max_value=200, default=10)


class PreviewMessage(EventRow):
    content = serializers.CharField(source="text")

    class Meta:
        model = Event
        fields = ("role", "content", "timestamp")


class Preview(Serializer):
    id = serializers.CharField()
    messages = PreviewMessage(many=True)
    total_messages = serializers.IntegerField()


class FilterValues(Serializer):
    projects = serializers.ListField(child=serializers.CharField())
    providers = serializers.ListField(child=serializers.CharField())


@route(SESSIONS.schema, SessionsQuery, operation_id="sessions_list")
@api_view()
def sessions(request: Request) -> Response:
    """Lists sessions, newest first."""
    user = user_of(request)
    query = SessionsQuery.checked(request.query_params, user)
    rows = listed_sessions(user)
    if query["project"]:
        rows = rows.filter(project=query["project"])
    if query["provider"]:
        rows = rows.filter(provider=query["provider"])
    if "days_back" in query:
        rows = rows.filter(ended_at__gte=timezone.now() - timedelta(days=query["days_back"]))
    return SESSIONS.answer(rows, query)


@route(SessionRow)
@api_view()
def session(request: Request, sid: str) -> Response:
    """Returns one session, by its id or any unique start of the id."""
    user = user_of(request)
    found = Session.objects.find(user, sid)
    return Response(SessionRow(listed_sessions(user).get(id=found.pk)).data)


@route(EVENTS.schema, EventsQuery)
@api_view()
def events(request: Request, sid: str) -> Response:
    """Lists the events of a session and of its subagents, in order of time."""
    query = EventsQuery.checked(request.query_params)
    of_wanted_roles = Q()
    for role, condition in EVENTS_OF_ROLE.items():
        if role in query["roles"]:
            of_wanted_roles |= condition
    rows = Session.objects.find(user_of(request), sid).events.filter(of_wanted_roles).order_by("timestamp", "id")
    if query["tool"]:
        rows = rows.filter(tool_name=query["tool"])
    return EVENTS.answer(rows, query)


@route(Preview, PreviewQuery)
@api_view()
def preview(request: Request, sid: str) -> Response:
    """Returns the last messages of the person and the agent."""
    last_n = PreviewQuery.checked(request.query_params)["last_n"]
    found = Session.objects.find(user_of(request), sid)
    messages = found.events.main().filter(kind__in=(Kind.PROMPT, Kind.REPLY)).exclude(text="")
    latest = list(messages.order_by("-id")[:last_n])
    return Response(Preview({"id": found.sid, "messages": latest[::-1], "total_messages": messages.count()}).data)


@route(FilterValues)
@api_view()
def filters(request: Request) -> Response:
    """Returns the values that `project` and `provider` can take."""
    refuse_old_client(request)  # every release's `status` checks its connection with this route
    user = user_of(request)
    projects = Project.objects.visible_to(user).values_list("slug", flat=True)
    providers = Session.objects.visible_to(user).order_by("provider").values_list("provider", flat=True).distinct()
    return Response({"projects": projects, "providers": providers})


def own_session(user: User, sid: str) -> Session:
    """Returns a session for the user to label. A teammate's is refused with 403."""
    found = Session.objects.find(user, sid)
    if found.owner_id != user.pk:
        raise PermissionDenied("Only its owner can label a session or its turns.")
    return found


urlpatterns = [
    path("sessions", sessions),
    path("sessions/<str:sid>", session),
    path("sessions/<str:sid>/events", events),
    path("sessions/<str:sid>/preview", preview),
    path("filters", filters),
]

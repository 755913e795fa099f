"""Search, similar sessions and quality."""

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from learning.models.quality import QualityAnchor
from learning.quality.labels import set_label
from learning.quality.reads import explain
from learning.search.filters import Filters
from learning.search.query import find
from learning.search.similar import similar_sessions
from sessions_app.api.auth import SignedIn, user_of
from sessions_app.api.serializers import Serializer, optional_text, route
from sessions_app.models import Session, User


class Limit(Serializer):
    limit = serializers.IntegerField(min_value=1, max_value=100, default=10)


class AnyText(serializers.CharField):
    """Even with a NUL in it: only its words are used."""

    def run_validators(self, value: object) -> None:
        pass


class SearchQuery(Limit):
    q = AnyText(default="", allow_blank=True, help_text="Words; a phrase in double quotes must occur as it is.")
    offset = serializers.IntegerField(min_value=0, default=0, help_text="How many results to skip.")
    project = optional_text()
    provider = optional_text()
    branch = optional_text()
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)
    file = optional_text()
    label = serializers.ChoiceField(QualityAnchor.Label.choices, required=False)  # type: ignore[assignment]
    min_quality = serializers.FloatField(min_value=0, max_value=1, required=False)
    max_quality = serializers.FloatField(min_value=0, max_value=1, required=False)


class Found(Serializer):
    session = serializers.CharField(source="session.sid")
    project = serializers.CharField(source="session.project.slug")
    title = serializers.CharField(source="session.summary_title", allow_null=True)
    git_branch = serializers.CharField(source="session.git_branch", allow_blank=True)
    ended_at = serializers.DateTimeField(source="session.ended_at")


class SearchResult(Found):
    uuid = serializers.CharField(allow_blank=True)
    role = serializers.CharField()
    snippet = serializers.CharField(allow_blank=True)
    highlights = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="Start and end, in code points of the snippet.",
    )
    score = serializers.FloatField()


class SearchResults(Serializer):
    count = serializers.IntegerField(help_text="Of all the sessions that match.")
    results = SearchResult(many=True)


class SimilarSession(Found):
    similarity = serializers.FloatField()


class SimilarSessions(Serializer):
    results = SimilarSession(many=True)


class NearAnchor(Serializer):
    session = serializers.CharField(source="session.sid")
    label = serializers.CharField()  # type: ignore[assignment]
    similarity = serializers.FloatField()


class SessionQuality(Serializer):
    score = serializers.FloatField()
    reasons = serializers.ListField(child=serializers.CharField())
    anchors = NearAnchor(many=True)
    behaviour_alone = serializers.BooleanField()


class SessionLabel(Serializer):
    label = serializers.ChoiceField(QualityAnchor.Label.choices, allow_null=True)  # type: ignore[assignment]


@route(SearchResults, SearchQuery, operation_id="search")
@api_view()
def results(request: Request) -> Response:
    """The sessions that match, best first, each with its best passage. With no words, the newest."""
    query = SearchQuery.checked(request.query_params)
    text, offset, limit = query.pop("q"), query.pop("offset"), query.pop("limit")
    found = find(user_of(request), text, Filters(**query))
    return Response(SearchResults({"count": len(found), "results": found[offset : offset + limit]}).data)


@route(SimilarSessions, Limit)
@api_view()
def similar(request: Request, sid: str) -> Response:
    """Sessions about the same thing as this one."""
    user, limit = user_of(request), Limit.checked(request.query_params)["limit"]
    return Response(SimilarSessions({"results": similar_sessions(user, Session.objects.find(user, sid), limit)}).data)


@route(SessionQuality)
@api_view()
def quality(request: Request, sid: str) -> Response:
    """A session's quality score, with its reasons and the nearest quality anchors."""
    user = user_of(request)
    if not (explanation := explain(Session.objects.find(user, sid), user)):
        raise Session.DoesNotExist(f"Session {sid!r} has no quality score yet.")
    return Response(SessionQuality(explanation).data)


@route(SessionLabel, body=SessionLabel)
@api_view(["PUT"])
@permission_classes([SignedIn])
def label(request: Request, sid: str) -> Response:
    """Make one of your sessions a quality anchor, or with null no longer one."""
    given = SessionLabel.checked(request.data)
    set_label(_own_session(user_of(request), sid), given["label"])
    return Response(given)


def _own_session(user: User, sid: str) -> Session:
    if (session := Session.objects.find(user, sid)).owner_id != user.pk:
        raise PermissionDenied("Only its owner can label a session.")
    return session


urlpatterns = [
    path("search", results),
    path("sessions/<str:sid>/similar", similar),
    path("sessions/<str:sid>/quality", quality),
    path("sessions/<str:sid>/label", label),
]

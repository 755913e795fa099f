"""Search, similar sessions and quality."""

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from learning.api.sessions import own_session
from learning.models.quality import QualityAnchor
from learning.quality.anchors import set_label
from learning.quality.explanations import explain
from learning.search.filters import Filters
from learning.search.query import find
from learning.search.similar import similar_sessions
from learning.serializers import FoundSession, SearchResult
from sessions_app.api.auth import SignedIn, user_of
from sessions_app.api.serializers import ProjectQuery, Serializer, optional_text, route
from sessions_app.models import Session


class LimitQuery(Serializer):
    limit = serializers.IntegerField(min_value=1, max_value=100, default=10)


class AnyText(serializers.CharField):
    """Accepts any text, even with a NUL in it, since only its words are used."""

    def run_validators(self, value: object) -> None:
        pass


class SearchQuery(LimitQuery, ProjectQuery):
    q = AnyText(default="", allow_blank=True, help_text="Words; a phrase in double quotes must occur as it is.")
    offset = serializers.IntegerField(min_value=0, default=0, help_text="How many results to skip.")
    provider = optional_text()
    branch = optional_text()
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)
    file = optional_text()
    label = serializers.ChoiceField(QualityAnchor.Label.choices, required=False)  # type: ignore[assignment]
    min_quality = serializers.FloatField(min_value=0, max_value=1, required=False)
    max_quality = serializers.FloatField(min_value=0, max_value=1, required=False)


class SearchResults(Serializer):
    count = serializers.IntegerField(help_text="How many sessions match, on all pages.")
    results = SearchResult(many=True)


class SimilarSession(FoundSession):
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
    """Lists the sessions that match, best first, each with its best passage. With no words, lists the newest."""
    user = user_of(request)
    query = SearchQuery.checked(request.query_params, user)
    text = query.pop("q")
    offset, limit = query.pop("offset"), query.pop("limit")
    project = query.pop("project")
    found = find(user, text, Filters(project=project.slug if project else "", **query))
    return Response(SearchResults({"count": len(found), "results": found[offset : offset + limit]}).data)


@route(SimilarSessions, LimitQuery)
@api_view()
def similar(request: Request, sid: str) -> Response:
    """Lists sessions about the same thing as this one."""
    user = user_of(request)
    limit = LimitQuery.checked(request.query_params)["limit"]
    found = similar_sessions(user, Session.objects.find(user, sid), limit)
    return Response(SimilarSessions({"results": found}).data)


@route(SessionQuality)
@api_view()
def quality(request: Request, sid: str) -> Response:
    """Returns a session's quality score, with its reasons and the nearest quality anchors."""
    user = user_of(request)
    explanation = explain(Session.objects.find(user, sid), user)
    if not explanation:
        raise Session.DoesNotExist(f"Session {sid!r} has no quality score yet.")
    return Response(SessionQuality(explanation).data)


@route(SessionLabel, body=SessionLabel)
@api_view(["PUT"])
@permission_classes([SignedIn])
def label(request: Request, sid: str) -> Response:
    """Labels one of your sessions, which makes it a quality anchor. A null label removes the anchor."""
    given = SessionLabel.checked(request.data)
    set_label(own_session(user_of(request), sid), given["label"])
    return Response(given)


urlpatterns = [
    path("search", results),
    path("sessions/<str:sid>/similar", similar),
    path("sessions/<str:sid>/quality", quality),
    path("sessions/<str:sid>/label", label),
]

"""A project's briefing."""

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from learning.serving.briefing.build import build_briefing
from learning.serving.briefing.start import Start
from sessions_app.api.auth import user_of
from sessions_app.api.serializers import ProjectField, Serializer, route


class BriefingQuery(Serializer):
    project = ProjectField()
    branch = serializers.CharField(required=False, max_length=200)
    limit = serializers.IntegerField(min_value=1, max_value=200, default=40, help_text="How many sessions to draw on.")


class BriefingAnswer(Serializer):
    project = serializers.CharField()
    session_count = serializers.IntegerField()
    briefing = serializers.CharField(allow_blank=True)


@route(BriefingAnswer, BriefingQuery)
@api_view()
def briefing(request: Request) -> Response:
    """Returns what a new session in a project would be told. It includes the latest work, however old."""
    user = user_of(request)
    query = BriefingQuery.checked(request.query_params, user)
    project = query["project"]
    built = build_briefing(user, project, Start(branch=query.get("branch")), query["limit"])
    return Response({"project": project.slug, "session_count": built.session_count, "briefing": built.text})


urlpatterns = [path("briefing", briefing)]

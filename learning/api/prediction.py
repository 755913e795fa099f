"""Which files come next."""

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from learning.prediction.next_files import predict
from sessions_app.api.auth import user_of
from sessions_app.api.serializers import Serializer, optional_text, route
from sessions_app.projects.finding import project_for_folder


class SessionSoFar(Serializer):
    cwd = serializers.CharField(max_length=4096, allow_blank=True)
    files = serializers.ListField(
        child=serializers.CharField(max_length=4096, allow_blank=True),
        max_length=20_000,
        default=list,
        help_text="The files touched so far, oldest first. Paths are absolute, or relative to the repository.",
    )
    text = serializers.CharField(
        default="", allow_blank=True, help_text="Recent prompts and tool output. The last 8,000 characters count."
    )
    branch = optional_text()
    limit = serializers.IntegerField(min_value=1, max_value=50, default=5)


class NextFile(Serializer):
    path = serializers.CharField()
    score = serializers.FloatField(help_text="The chance that it is the very next file.")
    reason = serializers.CharField()


class NextFiles(Serializer):
    project = serializers.CharField(allow_null=True, help_text="Null if the folder is in no known project.")
    files = NextFile(many=True)


@route(NextFiles, body=SessionSoFar)
@api_view(["POST"])
def context(request: Request) -> Response:
    """Returns the files that a session is likely to open next."""
    asked = SessionSoFar.checked(request.data)
    project = project_for_folder(user_of(request), asked["cwd"])
    return Response(NextFiles({"project": project and project.slug, "files": predict(project, **asked)}).data)


urlpatterns = [path("context", context)]

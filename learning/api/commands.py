"""The route that runs an everyday command for a connected machine."""

from dataclasses import asdict

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from learning.api.hooks import Repository
from learning.guards.records import copy_for
from learning.management.everyday import UNLIMITED, Terminal, run_for
from learning.memories.curation import withdrawn
from learning.serving import remedies
from learning.serving.rules import active_rules
from sessions_app.api.auth import MayCurate, user_of
from sessions_app.api.serializers import Serializer, route
from sessions_app.client.terminal import EVERYDAY
from sessions_app.projects.finding import find_project


class CommandLine(Serializer):
    arguments = serializers.ListField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False, max_length=10_000),
        min_length=1,
        max_length=1000,
        help_text=f"What follows `toldonce`. The first is one of: {', '.join(EVERYDAY)}.",
    )
    repository = Repository(help_text="Of the folder that it was typed in. The server never opens it.")
    ignored = serializers.BooleanField(default=False)
    paused = serializers.BooleanField(default=False)
    width = serializers.IntegerField(default=0, min_value=0, max_value=UNLIMITED, help_text="0: not a terminal.")
    colour = serializers.BooleanField(default=False)
    cached_memories = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**31), default=list, max_length=2000
    )

    def validate_arguments(self, arguments: list[str]) -> list[str]:
        if arguments[0] not in EVERYDAY:
            raise serializers.ValidationError(f"A server runs only these commands: {', '.join(EVERYDAY)}.")
        return arguments


class CommandOutcome(Serializer):
    stdout = serializers.CharField(allow_blank=True)
    stderr = serializers.CharField(allow_blank=True)
    status = serializers.IntegerField(help_text="The exit status.")
    withdrawn = serializers.ListField(child=serializers.IntegerField(), help_text="Those of `cached_memories` to drop.")
    guards = serializers.ListField(child=serializers.DictField(), required=False, help_text="For the client to keep.")
    pitfalls = serializers.ListField(child=serializers.DictField(), required=False)


@route(CommandOutcome, body=CommandLine, operation_id="commands_run")
@api_view(["POST"])
@permission_classes([MayCurate])
def run(request: Request) -> Response:
    """Run an everyday command as the token's owner, and answer what it printed."""
    user, given = user_of(request), CommandLine.checked(request.data)
    where = Terminal.of(given | {"repository": given["repository"] | vars(Repository.place(given["repository"]))})
    answer = asdict(run_for(user, given["arguments"], where)) | {"withdrawn": withdrawn(user, given["cached_memories"])}
    project = find_project(user, where.place)
    if not (where.ignored or (project and project.ignored)):
        rules = active_rules(user, project)
        answer |= {"guards": copy_for(rules), "pitfalls": remedies.client_copy(user, project, rules)}
    return Response(answer)


urlpatterns = [path("commands", run)]

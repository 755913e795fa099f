"""What `toldonce` in a terminal asks of its server: to run an everyday command, or to try the reader."""

from dataclasses import asdict

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from learning.api.hooks import ProjectCopySerializer, WorkplaceSerializer
from learning.management.everyday import UNLIMITED, Terminal, run_for
from learning.memories.reader.trial import try_llm
from learning.serving import client_copies
from learning.serving.rules import active_rules
from sessions_app.api.auth import MayCurate, MayIngest, user_of
from sessions_app.api.client_version import refuse_old_client
from sessions_app.api.serializers import Serializer, route
from sessions_app.client import protocol
from sessions_app.client.terminal import EVERYDAY
from sessions_app.projects.finding import find_project


class CommandLine(Serializer):
    arguments = serializers.ListField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False, max_length=10_000),
        min_length=1,
        max_length=1000,
        help_text=f"What follows `toldonce`. The first is one of: {', '.join(EVERYDAY)}.",
    )
    repository = WorkplaceSerializer(help_text="Of the folder that it was typed in. The server never opens it.")
    ignored = serializers.BooleanField(default=False)
    paused = serializers.BooleanField(default=False)
    width = serializers.IntegerField(default=0, min_value=0, max_value=UNLIMITED, help_text="0: not a terminal.")
    colour = serializers.BooleanField(default=False)
    files = serializers.DictField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False),
        default=dict,
        help_text="The text of each rules file that the arguments name.",
    )

    def validate_arguments(self, arguments: list[str]) -> list[str]:
        if arguments[0] not in EVERYDAY:
            raise serializers.ValidationError(f"A server runs only these commands: {', '.join(EVERYDAY)}.")
        return arguments


class CommandOutcome(ProjectCopySerializer):
    stdout = serializers.CharField(allow_blank=True)
    stderr = serializers.CharField(allow_blank=True)
    status = serializers.IntegerField(help_text="The exit status.")


@route(CommandOutcome, body=CommandLine, operation_id="commands_run")
@api_view(["POST"])
@permission_classes([MayCurate])
def run(request: Request) -> Response:
    """Runs an everyday command as the token's owner, and answers what it printed."""
    refuse_old_client(request)
    user = user_of(request)
    given = CommandLine.checked(request.data)
    terminal = Terminal.of(given)
    reply = asdict(run_for(user, given["arguments"], terminal)) | {"protocol": protocol.VERSION}
    project = find_project(user, terminal.place)
    if not (terminal.ignored or (project and project.ignored)):
        reply |= client_copies.project_copy(user, terminal.place, project, active_rules(user, project))
    return Response(reply)


class TrialAnswer(Serializer):
    answered = serializers.BooleanField()


@route(TrialAnswer)
@api_view(["POST"])
@permission_classes([MayIngest])
def reader_trial(request: Request) -> Response:
    """Has the server put one small question to your LLM. If that fails, the answer is 400 with the cause."""
    try_llm(user_of(request))
    return Response({"answered": True})


urlpatterns = [path("commands", run), path("reader/trial", reader_trial)]

"""The routes that the client's hooks and slash commands call."""

from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from learning.guards.reads import client_copy, for_any_client
from learning.jobs.catch_up import learn_now
from learning.memories.candidates import list_candidates
from learning.memories.curation import withdrawn
from learning.serving import hooks
from learning.serving.briefing.start import GitNow, Start
from sessions_app.api.auth import MayIngest, user_of
from sessions_app.api.serializers import PlaceSerializer, Serializer, optional_text, route
from sessions_app.models import Session


class Repository(PlaceSerializer):
    branch = serializers.CharField(required=False, allow_blank=True, max_length=200)
    is_home = serializers.BooleanField(default=False)
    head = optional_text(64)
    modified = serializers.IntegerField(required=False, min_value=0)
    tips = serializers.DictField(child=serializers.FloatField(), required=False)


class Whereabouts(Serializer):
    session_id = optional_text(200)
    cwd = optional_text(4096)
    repository = Repository(required=False)


class HookInput(Whereabouts):
    """Claude Code's own input, and what the client adds."""

    hook_event_name = serializers.CharField()
    prompt = serializers.CharField(default="", allow_blank=True)
    cleared = optional_text(200)
    instructions = serializers.DictField(child=serializers.CharField(allow_blank=True), required=False)
    cached_memories = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**31), default=list, max_length=2000
    )

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"source": optional_text(50)}  # a name that serializers use themselves


class HookOutput(Serializer):
    hookSpecificOutput = serializers.DictField(required=False)
    systemMessage = serializers.CharField(required=False)
    toldonce = serializers.DictField(required=False, help_text="For the client to keep: guards, withdrawn memories.")


class Candidates(Serializer):
    candidates = serializers.CharField()


def _caller(request: Request, given: dict[str, Any]) -> tuple[hooks.Caller, dict[str, Any]]:
    user, repository = user_of(request), given.get("repository") or Repository.checked({"cwd": given["cwd"][:600]})
    return hooks.Caller(user, hooks.caller_project(user, Repository.place(repository)), given["session_id"]), repository


@route(HookOutput, body=HookInput)
@api_view(["POST"])
def hook(request: Request) -> Response:
    """Takes a hook's input and answers its output."""
    given = HookInput.checked(request.data)
    (caller, repository), event = _caller(request, given), given["hook_event_name"]
    if caller.project and caller.project.ignored:
        return Response({})
    output: hooks.Output = {}
    if event == "SessionStart":
        start = Start(
            caller.sid,
            repository["root"],
            repository.get("branch"),
            given["cleared"] if given["source"] == "clear" else None,
            history=given["source"] not in ("resume", "fork", "compact") and not repository["is_home"],
            git=GitNow(repository["head"], repository.get("modified"), repository.get("tips")),
        )
        output = hooks.session_start(caller, start, given.get("instructions"))
    elif event == "UserPromptSubmit":
        output = hooks.prompt_submitted(caller, given["prompt"])
    elif event == "SubagentStart":
        output = hooks.subagent_start(caller)
    elif event == "SessionEnd":
        output = hooks.session_end(caller)
    if "repository" in given:
        output["toldonce"] = {
            **for_any_client(client_copy(caller.user, caller.project)),
            "withdrawn": withdrawn(caller.user, given["cached_memories"]),
        }
    return Response(output)


@route(Candidates, body=Whereabouts)
@api_view(["POST"])
@permission_classes([MayIngest])
def learn(request: Request) -> Response:
    """Learn from a session, or without one from its project, now; answers the candidate memories."""
    caller, _ = _caller(request, Whereabouts.checked(request.data))
    session = Session.objects.find(caller.user, caller.sid) if caller.sid else None
    if not (project := session.project if session else caller.project) or project.owner != caller.user:
        raise NotFound("No session has been kept for this project yet.")
    note = "" if learn_now(project, seconds=25) else "\nLearning is still under way, so there may be more later."
    return Response({"candidates": list_candidates(caller.user, project, session) + note})


urlpatterns = [path("hooks", hook), path("learn", learn)]

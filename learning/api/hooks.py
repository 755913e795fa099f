"""The routes that the client's hooks and slash commands call."""

from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from learning.guards.records import copy_for
from learning.jobs.catch_up import learn_now
from learning.mcp.approvals import shown_arguments
from learning.memories.candidates import list_candidates
from learning.memories.curation import withdrawn
from learning.serving import hooks, remedies
from learning.serving.briefing.start import GitNow, Start
from sessions_app.api.auth import MayIngest, user_of
from sessions_app.api.errors import BAD_INPUT, explain
from sessions_app.api.serializers import PlaceSerializer, Serializer, optional_text, route
from sessions_app.client.adapters.shared import encode_in_claude_format
from sessions_app.client.answer import HookAnswer
from sessions_app.common.tools import APPROVAL_TOOLS
from sessions_app.models import CLAUDE_CODE, Session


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
    """Claude Code's own input, or another agent's in that spelling, and what the client adds."""

    hook_event_name = serializers.CharField()
    provider = serializers.CharField(required=False, max_length=20, help_text="With it, the answer is neutral.")
    prompt = serializers.CharField(default="", allow_blank=True)
    by_person = serializers.BooleanField(default=True, help_text="False if a script or the agent sent the prompt.")
    command = serializers.ChoiceField(["", "remember", "suggestions"], default="", help_text="The prompt is this one.")
    told = serializers.DictField(child=serializers.IntegerField(), required=False, help_text="From the last answer.")
    tool_name = serializers.CharField(default="", allow_blank=True)
    tool_input = serializers.DictField(default=dict)
    cleared = optional_text(200)
    instructions = serializers.DictField(child=serializers.CharField(allow_blank=True), required=False)
    own_memory = serializers.DictField(child=serializers.CharField(allow_blank=True), default=dict)
    cached_memories = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**31), default=list, max_length=2000
    )

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"source": optional_text(50)}  # a name that serializers use themselves


class HookOutput(Serializer):
    """The first three answer a request that names no `provider`, and the rest one that does."""

    hookSpecificOutput = serializers.DictField(required=False)
    systemMessage = serializers.CharField(required=False)
    toldonce = serializers.DictField(required=False, help_text="For the client to keep: guards, withdrawn memories.")
    notice = serializers.CharField(required=False, help_text="For the person.")
    told = serializers.DictField(required=False, help_text="To send with the session's next prompt.")
    arguments = serializers.DictField(required=False, help_text="In place of those of a call that asks the person.")
    refusal = serializers.CharField(required=False, help_text="Why such a call is not to run.")
    guards = serializers.ListField(child=serializers.DictField(), required=False)
    pitfalls = serializers.ListField(child=serializers.DictField(), required=False)
    withdrawn = serializers.ListField(child=serializers.IntegerField(), required=False)

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"context": serializers.CharField(required=False, help_text="For the model.")}


class Candidates(Serializer):
    candidates = serializers.CharField()


_HOOK_INPUT = HookInput()  # made once, since each serializer copies all its fields


def _caller(request: Request, given: dict[str, Any]) -> tuple[hooks.Caller, dict[str, Any]]:
    user, repository = user_of(request), given.get("repository") or Repository.checked({"cwd": given["cwd"][:600]})
    place, provider = Repository.place(repository), given.get("provider", CLAUDE_CODE)
    return hooks.Caller(user, place, hooks.caller_project(user, place), given["session_id"], provider), repository


@route(HookOutput, body=HookInput)
@api_view(["POST"])
def hook(request: Request) -> Response:
    """Takes a hook's input and answers its output."""
    given = _HOOK_INPUT.run_validation(request.data)
    (caller, repository), neutral = _caller(request, given), "provider" in given
    if caller.project and caller.project.ignored:
        why = "Toldonce: this project is ignored, so nothing was done." if given["command"] else ""
        return Response({"context": why, "notice": why} if neutral else {})
    # The agent can read the MCP token, so what comes with it is never taken for a person's words.
    given["by_person"] &= getattr(request.auth, "may_ingest", True)
    answer = _answer(caller, given, repository)
    copies: dict[str, Any] = {}
    if "repository" in given:
        copies["guards"] = copy_for(caller.rules)
        in_doubt = list(set(given["cached_memories"]) - {rule.pk for rule in caller.rules})
        copies["withdrawn"] = withdrawn(caller.user, in_doubt) if in_doubt else []
    if not neutral:
        said = HookAnswer(answer.context, answer.notice, answer.refusal or "", arguments=answer.arguments)
        output = encode_in_claude_format(given["hook_event_name"], said)
        return Response(output | ({"toldonce": copies} if copies else {}))
    if copies:
        copies["pitfalls"] = remedies.client_copy(caller.user, caller.project, caller.rules)
    told = {} if answer.told is None else {"told": {str(pk): words for pk, words in answer.told.items()}}
    return Response({name: value for name, value in vars(answer).items() if value is not None} | told | copies)


def _answer(caller: hooks.Caller, given: dict[str, Any], repository: dict[str, Any]) -> hooks.Answer:
    match given["hook_event_name"]:
        case "SessionStart":
            return hooks.session_start(caller, _start(given, repository))
        case "UserPromptSubmit":
            told = given.get("told")
            told = told and {int(pk): words for pk, words in told.items() if pk.isdecimal() and len(pk) < 18}
            prompt = hooks.Prompt(given["prompt"], given["by_person"], given["command"], told)
            return hooks.prompt_submitted(caller, prompt)
        case "PreToolUse" if given["tool_name"] in APPROVAL_TOOLS:
            try:
                shown = shown_arguments(caller.user, caller.project, given["tool_name"], given["tool_input"])
            except BAD_INPUT as mistake:
                return hooks.Answer(refusal=f"Toldonce: {explain(mistake)}")
            return hooks.Answer(arguments=shown)
        case "SubagentStart":
            return hooks.subagent_start(caller)
        case "SessionEnd":
            return hooks.session_end(caller)
    return hooks.Answer()


def _start(given: dict[str, Any], repository: dict[str, Any]) -> Start:
    files = given.get("instructions")
    return Start(
        given["session_id"],
        repository["root"],
        repository.get("branch"),
        given["cleared"] if given["source"] == "clear" else None,
        history=given["source"] not in ("resume", "fork", "compact") and not repository["is_home"],
        git=GitNow(repository["head"], repository.get("modified"), repository.get("tips")),
        instructions=files,
        own_memory=given["own_memory"],
    )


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

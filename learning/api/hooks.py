"""The routes that the client's hooks and its shipper call."""

from datetime import UTC, datetime
from typing import Any

from django.urls import path
from django.utils import timezone
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from learning.mcp.approvals import shown_arguments
from learning.memories.rules_files.offers import Version
from learning.serving import client_copies, hooks
from learning.serving.briefing.start import GitNow, Start
from learning.serving.rules import Told
from learning.serving.told import HOW_TOLD, store_receipts
from sessions_app.api.auth import MayIngest, user_of
from sessions_app.api.client_version import refuse_old_client
from sessions_app.api.error_answers import BAD_INPUT, explain
from sessions_app.api.serializers import PlaceSerializer, Serializer, optional_text, route
from sessions_app.client import protocol
from sessions_app.client.answer import HookAnswer
from sessions_app.client.protocol import MAX_MEMORIES, MAX_RECEIPTS
from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.common.slash_commands import FOR_THE_SERVER
from sessions_app.common.tools import APPROVAL_TOOLS
from sessions_app.projects.finding import Place


class WorkplaceSerializer(PlaceSerializer):
    branch = serializers.CharField(required=False, allow_blank=True, max_length=200)
    is_home = serializers.BooleanField(default=False)
    head = optional_text(64)
    modified = serializers.IntegerField(required=False, min_value=0)
    tips = serializers.DictField(child=serializers.FloatField(), required=False)


class RulesFileSerializer(Serializer):
    text = serializers.CharField(allow_blank=True, trim_whitespace=False)
    changed_at = serializers.FloatField(min_value=0, max_value=10**10, help_text="Seconds since 1970.")


class ServedSerializer(Serializer):
    memory = serializers.IntegerField(min_value=1, max_value=2**31 - 1)
    via = serializers.ChoiceField(list(HOW_TOLD))
    left_out = optional_text(300)


class ReceiptSerializer(Serializer):
    session = optional_text(200)
    cwd = optional_text(4096)
    at = serializers.FloatField(min_value=0, max_value=10**10, help_text="Seconds since 1970.")
    servings = serializers.ListField(child=ServedSerializer(), max_length=MAX_MEMORIES)


class ReceiptsSerializer(Serializer):
    receipts = serializers.ListField(child=ReceiptSerializer(), max_length=MAX_RECEIPTS)


class HookRequestSerializer(Serializer):
    """An event of a session, under Claude Code's names whichever the agent, and what the client knows about it."""

    hook_event_name = serializers.CharField()
    provider = serializers.CharField(default=CLAUDE_CODE, max_length=20)
    session_id = optional_text(200)
    cwd = optional_text(4096)
    repository = WorkplaceSerializer(required=False, help_text="In place of `cwd`. The answer then has the guards.")
    prompt = serializers.CharField(default="", allow_blank=True)
    by_person = serializers.BooleanField(default=True, help_text="False if a script or the agent sent the prompt.")
    command = serializers.ChoiceField(["", *FOR_THE_SERVER], default="", help_text="The slash command typed.")
    told = serializers.DictField(child=serializers.IntegerField(), required=False, help_text="From the last answer.")
    tool_name = serializers.CharField(default="", allow_blank=True)
    tool_input = serializers.DictField(default=dict)
    cleared = optional_text(200)
    instructions = serializers.DictField(child=serializers.CharField(allow_blank=True), required=False)
    own_memory = serializers.DictField(child=serializers.CharField(allow_blank=True), default=dict)
    rules_file = RulesFileSerializer(required=False)

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"source": optional_text(50)}  # as an attribute, it would hide the serializer's


class ProjectCopySerializer(Serializer):
    protocol = serializers.IntegerField(help_text="The version of the client's protocol that the server speaks.")
    guards = serializers.ListField(child=serializers.DictField(), required=False, help_text="For the client to keep.")
    rules = serializers.ListField(child=serializers.DictField(), required=False, help_text="For the client to keep.")
    subfolder = serializers.CharField(required=False, help_text="If only this folder is mapped to the project.")
    pitfalls = serializers.ListField(child=serializers.DictField(), required=False, help_text="For the client to keep.")


class HookReplySerializer(ProjectCopySerializer):
    notice = serializers.CharField(help_text="For the person.")
    told = serializers.DictField(required=False, help_text="To send with the session's next prompt.")
    arguments = serializers.DictField(required=False, help_text="To use in place of the call's own.")
    refusal = serializers.CharField(required=False, help_text="Why the call must not run.")
    servings = ServedSerializer(many=True, required=False, help_text="For the receipt, once the answer is printed.")

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {"context": serializers.CharField(help_text="For the model.")}


class RefreshRequestSerializer(Serializer):
    machine = optional_text(100)
    memories = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**31), default=list, max_length=MAX_MEMORIES
    )
    last_forgotten = serializers.IntegerField(min_value=0, max_value=2**62, default=0)


_HOOK_REQUEST = HookRequestSerializer()  # made once, since making a serializer copies all its fields


@route(HookReplySerializer, body=HookRequestSerializer)
@api_view(["POST"])
def hook(request: Request) -> Response:
    """Answers an event of a session: with a briefing for a start, and with what changed for a prompt."""
    refuse_old_client(request)
    user = user_of(request)
    given = _HOOK_REQUEST.run_validation(request.data)
    # The agent can read the MCP token, so what comes with that token is never taken for a person's words.
    given["by_person"] &= getattr(request.auth, "may_ingest", True)
    workplace = given.get("repository") or WorkplaceSerializer.checked({"cwd": given["cwd"][:600]})
    place = Place.of(workplace)
    caller = hooks.Caller(user, place, hooks.caller_project(user, place), given["session_id"], given["provider"])
    if caller.project and caller.project.ignored:
        message = "Toldonce: this project is ignored, so nothing was done." if given["command"] else ""
        return Response(_reply(HookAnswer(message, message), None))
    reply = _reply(*_answer(caller, given, workplace))
    copy = client_copies.project_copy(user, place, caller.project, caller.rules) if "repository" in given else {}
    return Response({**reply, **copy})


@route(dict, body=RefreshRequestSerializer)
@api_view(["POST"])
def refresh(request: Request) -> Response:
    """Answers the guards of every project on a machine, and what its client must erase."""
    refuse_old_client(request)
    given = RefreshRequestSerializer().run_validation(request.data)
    return Response(client_copies.refresh_reply(user_of(request), given))


@route(dict, body=ReceiptsSerializer)
@api_view(["POST"])
@permission_classes([MayIngest])
def receipts(request: Request) -> Response:
    """Records what hooks have printed. Sending a receipt again changes nothing."""
    store_receipts(user_of(request), ReceiptsSerializer.checked(request.data)["receipts"])
    return Response({})


def _answer(caller: hooks.Caller, given: dict[str, Any], workplace: dict[str, Any]) -> tuple[HookAnswer, Told | None]:
    """Returns the answer, and the rules that the session knows once it has that answer, if it tells any."""
    match given["hook_event_name"]:
        case "SessionStart":
            return hooks.session_start(caller, _start(given, workplace), _rules_file(given, workplace))
        case "UserPromptSubmit":
            prompt = hooks.Prompt(given["prompt"], given["by_person"], given["command"], _told(given))
            return hooks.prompt_submitted(caller, prompt)
        case "PreToolUse" if given["tool_name"] in APPROVAL_TOOLS:
            try:
                shown = shown_arguments(caller.user, caller.project, given["tool_name"], given["tool_input"])
            except BAD_INPUT as mistake:
                return HookAnswer(refusal=f"Toldonce: {explain(mistake)}"), None
            return HookAnswer(arguments=shown), None
        case "SubagentStart":
            return hooks.subagent_start(caller), None
        case "SessionEnd":
            hooks.session_end(caller)
    return HookAnswer(), None


def _reply(answer: HookAnswer, told: Told | None) -> protocol.HookReply:
    reply = protocol.HookReply(protocol=protocol.VERSION, context=answer.context, notice=answer.notice)
    if answer.refusal:
        reply["refusal"] = answer.refusal
    if answer.arguments is not None:
        reply["arguments"] = answer.arguments
    if answer.servings:
        reply["servings"] = list(answer.servings)
    if told is not None:
        reply["told"] = {str(pk): checksum for pk, checksum in told.items()}
    return reply


def _told(given: dict[str, Any]) -> Told | None:
    if "told" not in given:
        return None
    return {int(pk): checksum for pk, checksum in given["told"].items() if pk.isdecimal() and len(pk) < 18}


def _rules_file(given: dict[str, Any], workplace: dict[str, Any]) -> Version | None:
    if not (found := given.get("rules_file")):
        return None
    changed_at = min(datetime.fromtimestamp(found["changed_at"], UTC), timezone.now())
    checkout = " ".join(workplace.get(name, "") for name in ("machine", "root", "branch"))
    return Version(found["text"], changed_at, checkout)


def _start(given: dict[str, Any], workplace: dict[str, Any]) -> Start:
    return Start(
        given["session_id"],
        workplace["root"],
        workplace.get("branch"),
        given["cleared"] if given["source"] == "clear" else None,
        history=given["source"] not in ("resume", "fork", "compact") and not workplace["is_home"],
        git=GitNow(workplace["head"], workplace.get("modified"), workplace.get("tips")),
        instructions=given.get("instructions"),
        own_memory=given["own_memory"],
    )


urlpatterns = [path("hooks", hook), path("refresh", refresh), path("receipts", receipts)]

"""MCP over HTTP: one JSON reply to each POST, with no session and no stream."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from rest_framework.decorators import api_view, authentication_classes, schema
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from learning.mcp import json_rpc
from learning.mcp.agent_tools import TOOLS
from learning.mcp.approvals import is_known_to_ask
from sessions_app.api.auth import DeviceAuthentication, user_of


@login_not_required
@csrf_exempt
@require_POST  # ahead of DRF, which would answer a GET for an event stream with 406 where clients expect 405
def mcp(request: HttpRequest) -> HttpResponseBase:
    own_origin = f"{request.scheme}://{request.get_host()}"
    if request.headers.get("Origin", own_origin) not in (own_origin, *settings.CSRF_TRUSTED_ORIGINS):
        return JsonResponse({"detail": "Pages of other sites may not call this server."}, status=403)
    return _answer_messages(request)


@api_view(["POST"])
@authentication_classes([DeviceAuthentication])
@schema(None)
def _answer_messages(request: Request) -> Response:
    try:
        message = request.data
    except ParseError as cause:
        return Response(json_rpc.error(None, json_rpc.PARSE_ERROR, str(cause)), 400)
    version = request.headers.get("MCP-Protocol-Version", json_rpc.OLDEST_VERSION)
    if version not in json_rpc.VERSIONS:  # a newer client takes this as its cue to fall back on `initialize`
        refusal = f"Unsupported protocol version. This server speaks {', '.join(json_rpc.VERSIONS)}."
        return Response(json_rpc.error(None, json_rpc.INVALID_REQUEST, refusal), 400)
    is_batch = (
        version == json_rpc.OLDEST_VERSION and isinstance(message, list) and 0 < len(message) <= json_rpc.MAX_BATCH
    )
    messages = message if is_batch else [message]
    client_asks = is_known_to_ask(request.headers.get("User-Agent", ""))
    answers = [json_rpc.answer(user_of(request), one, TOOLS, client_asks) for one in messages]
    replies = [answer for answer in answers if answer]
    if not replies:  # notifications get none
        return Response(status=202)
    if is_batch:
        return Response(replies)
    was_understood = "id" in replies[0]
    return Response(replies[0], 200 if was_understood else 400)


urlpatterns = [path("mcp", mcp)]

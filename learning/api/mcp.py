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

from learning.mcp import protocol
from learning.mcp.approvals import is_known_to_ask
from learning.mcp.tools import TOOLS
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
        return Response(protocol.error(None, protocol.PARSE_ERROR, str(cause)), 400)
    version = request.headers.get("MCP-Protocol-Version", protocol.OLDEST_VERSION)
    if version not in protocol.VERSIONS:  # a newer client takes this as its cue to fall back on `initialize`
        refusal = f"Unsupported protocol version. This server speaks {', '.join(protocol.VERSIONS)}."
        return Response(protocol.error(None, protocol.INVALID_REQUEST, refusal), 400)
    is_batch = (
        version == protocol.OLDEST_VERSION and isinstance(message, list) and 0 < len(message) <= protocol.MAX_BATCH
    )
    messages = message if is_batch else [message]
    client_asks = is_known_to_ask(request.headers.get("User-Agent", ""))
    answers = [protocol.answer(user_of(request), one, TOOLS, client_asks) for one in messages]
    replies = [answer for answer in answers if answer]
    if not replies:  # notifications get none
        return Response(status=202)
    if is_batch:
        return Response(replies)
    was_understood = "id" in replies[0]
    return Response(replies[0], 200 if was_understood else 400)


urlpatterns = [path("mcp", mcp)]

"""The small routes: the health check, a token for a device's agent, and the answers to an unknown route or a fault."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from sessions_app.accounts.tokens import create_mcp_token, create_token
from sessions_app.api.auth import MayIngest, user_of
from sessions_app.api.serializers import Serializer, route
from sessions_app.local_server import installation_id
from sessions_app.models import Device


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return JsonResponse({"detail": "The database does not answer."}, status=503)
    return JsonResponse({"status": "ok", "version": settings.VERSION, "installation": installation_id()})


@csrf_exempt
@login_not_required
def no_such_route(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"detail": "No such route. Routes have no trailing slash."}, status=404)


def server_error(request: HttpRequest) -> HttpResponse:
    """Answers 500, in JSON to a program and with a page to a browser. Django logs the exception."""
    if request.path_info.startswith(("/api/", "/mcp")):
        return JsonResponse({"detail": "Toldonce failed. The server's log has the cause."}, status=500)
    return defaults.server_error(request)


class McpToken(Serializer):
    token = serializers.CharField()


@route(McpToken)
@api_view(["POST"])
@permission_classes([MayIngest])
def mcp_token(request: Request) -> Response:
    """Makes a token for this device's agent, in place of its previous one. The token may only read and suggest."""
    if isinstance(request.auth, Device):
        return Response({"token": create_mcp_token(request.auth)})
    return Response({"token": create_token(user_of(request), "MCP", may_ingest=False)})

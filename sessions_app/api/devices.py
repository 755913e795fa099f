"""The route that makes a token for a device's agent."""

from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from sessions_app.accounts.tokens import create_mcp_token, create_token
from sessions_app.api.auth import MayIngest, user_of
from sessions_app.api.serializers import Serializer, route
from sessions_app.models import Device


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

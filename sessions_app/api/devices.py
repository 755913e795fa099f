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
    """A token that cannot ingest, for this device's agent. It replaces the device's previous one."""
    if isinstance(request.auth, Device):
        return Response({"token": create_mcp_token(request.auth)})
    return Response({"token": create_token(user_of(request), "MCP", may_ingest=False)})

"""Who a request comes from, by its device token, and what that token may do."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request

from sessions_app.accounts.tokens import device_for, local_user
from sessions_app.database.deferred import defer
from sessions_app.models import Device, User


def user_of(request: Any) -> User:
    """Returns the user of a request that has passed sign-in or token checks."""
    assert isinstance(request.user, User)
    return request.user


class DeviceAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Device | None] | None:
        if settings.AUTH_DISABLED:
            return local_user(), None
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        token = request.headers.get("X-Agents-Token") or (bearer if scheme.lower() == "bearer" else "")
        if not token:
            return None
        device = device_for(token.strip())
        if not device:
            raise AuthenticationFailed("This token is unknown or revoked. `toldonce token NAME` makes a new one.")
        now = timezone.now()
        if not device.last_heard_at or abs(now - device.last_heard_at) > timedelta(minutes=1):
            defer(lambda: Device.objects.filter(id=device.pk).update(last_heard_at=now))
        return device.owner, device

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class MayIngest(IsAuthenticated):
    message = "This token may read and suggest, but not ingest."

    def has_permission(self, request: Request, view: Any) -> bool:
        return super().has_permission(request, view) and getattr(request.auth, "may_ingest", True)


class MayCurate(MayIngest):
    """Admits a person or their device. Refuses the MCP token, which the agent can read in its configuration."""

    message = "This token may read and suggest, but not change rules."


class SignedIn(IsAuthenticated):
    message = "This needs a signed-in person, not a token."

    def has_permission(self, request: Request, view: Any) -> bool:
        return super().has_permission(request, view) and request.auth is None


class DeviceScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    """Describes the token in OpenAPI. Defining the class registers it."""

    target_class = DeviceAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "A device token; `X-Agents-Token` works too."}

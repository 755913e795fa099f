"""Users and their device tokens."""

import hashlib
import secrets

from django.contrib.auth.hashers import make_password
from django.db.models import Q, QuerySet
from django.utils import timezone

from sessions_app.models import Device, User


def local_user() -> User:
    """The first user, who owns this machine's transcripts. One is made if there is none."""
    defaults = {"is_staff": True, "is_superuser": True}
    return (
        User.objects.order_by("id").first()
        or User.objects.get_or_create(username="me", defaults=defaults | {"password": make_password(None)})[0]
    )


def create_token(owner: User, name: str, may_ingest: bool = True, parent: Device | None = None) -> str:
    token = "zdt_" + secrets.token_urlsafe(32)
    Device.objects.create(owner=owner, name=name[:100], token_hash=_hash(token), may_ingest=may_ingest, parent=parent)
    return token


def create_mcp_token(device: Device) -> str:
    """The agent can read its MCP token, so that one cannot ingest. It replaces the device's last, and dies with it."""
    Device.objects.filter(parent=device).delete()
    return create_token(device.owner, f"{device.name} (MCP)", may_ingest=False, parent=device)


def device_for(token: str) -> Device | None:
    usable = Device.objects.filter(revoked_at=None, owner__is_active=True)
    return usable.select_related("owner").filter(token_hash=_hash(token)).first()


def revoke(devices: QuerySet[Device]) -> int:
    family = Device.objects.filter(Q(id__in=devices) | Q(parent__in=devices))
    return family.filter(revoked_at=None).update(revoked_at=timezone.now())


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()

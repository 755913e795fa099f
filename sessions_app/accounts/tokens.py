"""Users and their device tokens."""

import hashlib
import secrets

from django.contrib.auth.hashers import make_password
from django.db.models import Q, QuerySet
from django.utils import timezone

from sessions_app.models import Device, User


def local_user() -> User:
    """Returns the first user, who owns this machine's transcripts. If there is no user, it creates one."""
    if first := User.objects.order_by("id").first():
        return first
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    user, _ = User.objects.get_or_create(username="me", defaults=defaults)
    return user


def create_token(owner: User, name: str, may_ingest: bool = True, parent: Device | None = None) -> str:
    token = "zdt_" + secrets.token_urlsafe(32)
    Device.objects.create(owner=owner, name=name[:100], token_hash=_hash(token), may_ingest=may_ingest, parent=parent)
    return token


def create_mcp_token(device: Device) -> str:
    """Returns a new MCP token for a device, in place of its last one. Revoking the device revokes this token too.

    The agent can read this token, so it is not allowed to upload transcripts.
    """
    Device.objects.filter(parent=device).delete()
    return create_token(device.owner, f"{device.name} (MCP)", may_ingest=False, parent=device)


def device_for(token: str) -> Device | None:
    usable = Device.objects.filter(revoked_at=None, owner__is_active=True)
    return usable.select_related("owner").filter(token_hash=_hash(token)).first()


def revoke(devices: QuerySet[Device]) -> int:
    """Revokes the devices and their MCP tokens. Returns how many tokens that was."""
    family = Device.objects.filter(Q(id__in=devices) | Q(parent__in=devices))
    return family.filter(revoked_at=None).update(revoked_at=timezone.now())


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()

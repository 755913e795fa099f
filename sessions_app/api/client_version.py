"""Telling a client that is too old for this server to upgrade. It then keeps the guards that it has saved."""

from django.conf import settings
from rest_framework.exceptions import APIException
from rest_framework.request import Request

from sessions_app.client import protocol


class ClientTooOld(APIException):
    """Every release shows the message in the session, and in `toldonce status`."""

    status_code = protocol.UPGRADE_REQUIRED

    def __init__(self) -> None:
        super().__init__(
            f"Toldonce on this machine is too old for its server. Upgrade it to {settings.VERSION} and run "
            "`toldonce connect`. Until then, its saved guards still apply"
        )


def refuse_old_client(request: Request) -> None:
    """Raises `ClientTooOld` for a request from an older Toldonce client. Other programs are never refused."""
    version = request.headers.get(protocol.VERSION_HEADER, "")
    is_old = int(version[:9]) < protocol.VERSION if version.isdecimal() else _is_from_unnumbered_client(request)
    if is_old:
        raise ClientTooOld


def _is_from_unnumbered_client(request: Request) -> bool:
    """Whether the request is from release 1.0.0 or 1.1.0, which send no protocol number."""
    if request.method == "GET":  # from `status` or `connect`
        return "User-Agent" not in request.headers and request.content_type == "application/json"
    return isinstance(request.data, dict) and "cached_memories" in request.data

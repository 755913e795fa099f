"""Having this machine's client refresh its copies straight after a change, without waiting for the next hook."""

from collections.abc import Callable
from contextlib import suppress

from django.core.management import CommandError, get_commands, load_command_class
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse

from learning.serving.client_copies import refresh_reply
from sessions_app.accounts.tokens import device_for
from sessions_app.client import refreshing, shipper
from sessions_app.client_state import local_state
from sessions_app.management import base
from sessions_app.models import Device

View = Callable[[HttpRequest], HttpResponse]


def refresh_after_command(name: str) -> None:
    """Refreshes the copies after a command that used the database in this process. No server need be running."""
    if local_state().connection() and isinstance(load_command_class(get_commands()[name], name), base.Command):
        with suppress(OSError, DatabaseError, CommandError):  # the command has reported it, and the shipper tries again
            if not base.team_server():
                refresh_from_database()


def refresh_from_database() -> None:
    if device := _own_device():
        refreshing.refresh(local_state(), lambda request: refresh_reply(device.owner, request))


def refresh_after_change(get_response: View) -> View:
    """Middleware that starts this machine's shipper, which refreshes the copies, after a person's change."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code < 400 and _may_change_rules(request) and _own_device():
            shipper.start(local_state())
        return response

    return middleware


def _own_device() -> Device | None:
    """Returns the device that this machine's client is, if it is connected to this database's server."""
    token = local_state().connection().get("token")
    return device_for(token) if token else None


def _may_change_rules(request: HttpRequest) -> bool:
    """Whether it is a form or a change to a memory. The answers to hooks and commands bring their own copies."""
    is_page = not request.path.startswith(("/api/", "/mcp"))
    return request.method not in ("GET", "HEAD") and (is_page or request.path.startswith("/api/agents/memories"))

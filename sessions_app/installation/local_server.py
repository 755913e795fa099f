"""Where this installation's own server listens, and whether it runs."""

import fcntl
import json
import os
from ipaddress import ip_address
from typing import IO
from urllib.parse import urlsplit

from django.conf import settings

from sessions_app.client.server import Server, Unavailable
from sessions_app.installation.client_state import local_state
from sessions_app.models import User

DEFAULT_PORT = 8653


def port() -> int:
    """The one last served on, which the hooks were given."""
    return _address()[1]


def url() -> str:
    host = _address()[0]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port()}" if ":" in host else f"http://{host}:{port()}"


def _address() -> tuple[str, int]:
    """The host and port last served on. If their file is damaged, those that the hooks were given, or the default."""
    try:
        saved = json.loads((settings.DATA_DIR / "address.json").read_text())
        return str(saved["host"]), int(saved["port"])
    except FileNotFoundError:
        return "127.0.0.1", DEFAULT_PORT
    except (OSError, ValueError, TypeError, KeyError):
        connection = local_state().connection()
        given = urlsplit(connection["url"] if connection.get("local") else "")
        return given.hostname or "127.0.0.1", given.port or DEFAULT_PORT


def record_address(host: str, port: int) -> None:
    draft = settings.DATA_DIR / f".address.{os.getpid()}"
    draft.write_text(json.dumps({"host": host, "port": port}))
    draft.replace(settings.DATA_DIR / "address.json")


def sign_in_link(user: User) -> str:
    from sesame.utils import get_query_string

    return f"{settings.PUBLIC_URL or url()}/sign-in/link{get_query_string(user)}"


def take_lock() -> IO[str] | None:
    """Held by `serve` for as long as it lives. None if another process has it."""
    file = (settings.DATA_DIR / "serve.lock").open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def running_version() -> str:
    """The version of the server that answers here, if one does."""
    try:
        return str(Server(url(), "").request("GET", "healthz", None, seconds=3).get("version", ""))
    except Unavailable:
        return ""


def is_running() -> bool:
    return (settings.DATA_DIR / "address.json").exists() and bool(running_version())

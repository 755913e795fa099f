"""Where this installation's own server listens, and whether it runs."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.crypto import salted_hmac

from sessions_app.client.server import Server, Unavailable
from sessions_app.client_state import local_state
from sessions_app.common.files import write_atomically

if TYPE_CHECKING:  # so that this module can be imported before Django is set up
    from sessions_app.models import User

DEFAULT_PORT = 8653


def port() -> int:
    """Returns the port that the server last used, which is the one that the hooks were given."""
    return _address()[1]


def url() -> str:
    host = _address()[0]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port()}" if ":" in host else f"http://{host}:{port()}"


def _address() -> tuple[str, int]:
    """Returns the host and port that the server last used. If their file is damaged, the hooks' address stands in."""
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
    write_atomically(settings.DATA_DIR / "address.json", json.dumps({"host": host, "port": port}).encode())


def sign_in_link(user: "User") -> str:
    from sesame.utils import get_query_string

    return f"{settings.PUBLIC_URL or url()}/sign-in/link{get_query_string(user)}"


def lock_file() -> Path:
    """Returns the file that `serve` keeps locked while it runs."""
    return Path(settings.DATA_DIR, "serve.lock")


def installation_id() -> str:
    """Returns an id, safe to show, that tells this installation's server from another on the same port."""
    return salted_hmac("installation", settings.DATABASE_URL or str(settings.DATA_DIR)).hexdigest()[:16]


def running_version() -> str:
    """Returns the version of this installation's server, or "" if it does not answer."""
    answer = health()
    is_ours = answer.get("installation") == installation_id()
    return str(answer.get("version", "")) if is_ours else ""


def health() -> dict[str, Any]:
    """Returns the health report of any Toldonce on this installation's port, or {} if none answers."""
    try:
        return Server(url(), "").request("GET", "healthz", None, seconds=3)
    except Unavailable:
        return {}

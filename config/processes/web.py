"""The web process."""

import errno
import os
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import waitress
from django.conf import settings
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from config.processes import idle, supervisor
from sessions_app import local_server
from sessions_app.database import deferred

THREADS = 8
LAST_REQUEST_SECONDS = 150  # longer than a client waits


def listen(host: str, port: int) -> socket.socket:
    if settings.AUTH_DISABLED and not local_server.is_loopback(host):
        raise CommandError(f"AUTH_DISABLED is for development on loopback; it refuses to listen on {host}.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        taken = getattr(error, "errno", 0) == errno.EADDRINUSE
        cause = "another program is using it" if taken else str(error).rstrip(".")
        raise CommandError(f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port.") from None


def run_web(listener: socket.socket, pipe: int | None = None) -> None:
    """With a `pipe` to the supervisor, it asks to be replaced once it has been used and gone idle."""
    _load_rest_framework()
    from sessions_app.api.bodies import MAX_UNPACKED

    application = get_wsgi_application()
    get_resolver().url_patterns  # noqa: B018 - loaded now, so that the first hook does not wait for it
    deferred.start()
    _warm_up()
    threading.Thread(target=idle.unload_when_idle, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    proxy: dict[str, Any] = {"trusted_proxy": "*", "trusted_proxy_headers": "x-forwarded-proto x-forwarded-for"}
    server: Any = waitress.create_server(
        application,
        sockets=[listener],
        threads=0,
        connection_limit=500,
        asyncore_use_poll=True,
        max_request_body_size=2 * MAX_UNPACKED,  # below this, the API's own limits give the clearer answer
        ident="Toldonce",
        clear_untrusted_proxy_headers=settings.BEHIND_PROXY,
        **(proxy if settings.BEHIND_PROXY else {}),
    )
    # Waitress's own threads take turns, and each must first open the database. This starts one only if all are busy.
    threads = ThreadPoolExecutor(THREADS, "request")
    server.add_task = lambda channel: threads.submit(channel.service)
    if pipe:
        signal.signal(supervisor.STAND_DOWN, lambda *_: threading.Thread(target=_stand_down, args=[server]).start())
        os.write(pipe, supervisor.READY)
        idle.when_unvisited(lambda: os.write(pipe, supervisor.IDLE))
    server.run()


def _stand_down(server: Any) -> None:
    """Leave new connections to the other web process, and end when those that are open have closed."""
    server.accepting = False
    for _ in range(LAST_REQUEST_SECONDS):
        time.sleep(1)
        if not server.active_channels:
            break
    deferred.finish()
    os._exit(0)


def _load_rest_framework() -> None:
    """Load it without the packages that it would use if they were there, for features that we do not use."""
    hidden = [name for name in ("requests", "pygments") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    import rest_framework.compat  # noqa: F401

    for name in hidden:
        del sys.modules[name]


def _warm_up() -> None:
    from sessions_app.transcripts import tokens

    tokens.count("", tokens.CHAT)
    idle.trim()

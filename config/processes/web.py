"""The web process."""

import errno
import os
import signal
import socket
import threading
from typing import Any

import waitress
from django.conf import settings
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from django.urls import resolve

from config.processes import idle
from sessions_app.api.bodies import MAX_UNPACKED
from sessions_app.client.server import is_loopback
from sessions_app.database import deferred
from sessions_app.transcripts import llm_tokens

THREADS = 8


def listen(host: str, port: int) -> socket.socket:
    """Returns a socket that listens at this address."""
    if settings.AUTH_DISABLED and not is_loopback(host):
        raise CommandError(f"AUTH_DISABLED is for development on loopback; it refuses to listen on {host}.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        taken = getattr(error, "errno", 0) == errno.EADDRINUSE
        cause = "another program is using it" if taken else str(error).rstrip(".")
        raise CommandError(f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port.") from None


def run_web(listener: socket.socket, greeting: str = "") -> None:
    """Answers requests on the socket until the process is stopped. It prints `greeting` once it is ready to."""
    application = get_wsgi_application()
    # Load the URLs and the token table now, so that the first hook does not wait for them.
    resolve("/healthz")
    llm_tokens.count("", llm_tokens.CHAT)
    deferred.start()
    threading.Thread(target=idle.unload_embedder_when_idle, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    proxy: dict[str, Any] = {"trusted_proxy": "*", "trusted_proxy_headers": "x-forwarded-proto x-forwarded-for"}
    server = waitress.create_server(
        application,
        sockets=[listener],
        threads=THREADS,
        connection_limit=500,
        asyncore_use_poll=True,
        max_request_body_size=2 * MAX_UNPACKED,  # below this, the API's own limits give the clearer answer
        ident="Toldonce",
        clear_untrusted_proxy_headers=settings.BEHIND_PROXY,
        **(proxy if settings.BEHIND_PROXY else {}),
    )
    if greeting:
        print(greeting, flush=True)
    server.run()

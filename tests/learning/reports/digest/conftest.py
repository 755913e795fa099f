import socket
from datetime import UTC, datetime
from email import message_from_bytes, policy

import pytest
import time_machine
from aiosmtpd.controller import Controller

from learning.demo.transcript_writer import Transcript
from learning.reports.digest import compose
from learning.summaries import stage


class Mailbox(list):
    """What a real SMTP server on loopback received."""

    reply = "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.reply.startswith("250"):
            self.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.reply


@pytest.fixture
def mailbox(settings):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = Controller(received := Mailbox(), hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", port, False
    settings.EMAIL_TO = "me@example.com"
    yield received
    server.stop()


@pytest.fixture(autouse=True)
def clock():
    """Tuesday 07:00 in the server's zone."""
    with time_machine.travel(datetime(2030, 3, 26, 7, tzinfo=UTC), tick=False) as traveller:
        yield traveller


@pytest.fixture(autouse=True)
def broken(monkeypatch):
    """The server's problems, which would otherwise depend on the machine that runs the tests."""
    monkeypatch.setattr(compose, "problems", lambda user: list(found))
    found = []
    return found


@pytest.fixture
def work(keep, user):
    """Keeps and summarises a session that has just ended."""

    def work(asked="Round the prices in the cart to whole cents", reply="Prices are rounded.", owner=user, **options):
        transcript = Transcript(**{"hours_ago": 0.5} | options).user(asked).edit("cart.py").reply(reply)
        [session] = keep(transcript, owner=owner, learn=False)
        stage.run(session)
        return session

    return work

"""What the client makes of the replies that a server, or a proxy before it, may give."""

import socket
import threading
from contextlib import contextmanager

import pytest

from sessions_app.client.server import Refused, Server, Unavailable

OK = b"HTTP/1.1 200 OK\r\n"


@contextmanager
def replying(reply, url="http://127.0.0.1:{}", closes=True):
    """Yields a client of a server that gives one reply, and the requests that it got."""
    requests, done = [], threading.Event()

    def answer():
        with listener.accept()[0] as connection:
            requests.append(connection.recv(65536))
            connection.sendall(reply)
            if closes:
                connection.shutdown(socket.SHUT_WR)  # closing with a body unread would reset the connection
            done.wait()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        try:
            yield Server(url.format(listener.getsockname()[1]), "zdt_any"), requests
        finally:
            done.set()


@pytest.mark.parametrize(
    ("reply", "closes"),
    [
        (OK + b'content-LENGTH: 8\r\n\r\n{"a": 1}', False),
        (OK + b'\r\n{"a": 1}', True),
        (OK + b'Transfer-Encoding: chunked\r\n\r\n3;x=y\r\n{"a\r\n5\r\n": 1}\r\n0\r\n\r\n', True),
        (OK + b'Content-Length: 300008\r\n\r\n{"a": 1}' + b" " * 300_000, False),
    ],
    ids=["length", "until closed", "chunks", "long"],
)
def test_a_reply_is_read_however_its_end_is_marked(reply, closes):
    with replying(reply, "http://localhost:{}/toldonce", closes) as (server, requests):
        assert server.post("hooks", {}) == {"a": 1}
    assert requests[0].startswith(b"POST /toldonce/api/agents/hooks HTTP/1.1\r\nHost: localhost:")


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"SSH-2.0-OpenSSH\r\n",
        b"Hello\r\n\r\n{}",
        OK + b"Content-Length: 9\r\n\r\n{}",
        OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n",
    ],
)
def test_a_broken_reply_is_an_outage(reply):
    with replying(reply) as (server, _), pytest.raises(Unavailable, match="is not answering"):
        server.post("hooks", {})


def test_a_refusal_says_how_long_to_wait():
    with replying(b"HTTP/1.1 429 Wait\r\nRetry-After: 7\r\n\r\n{}") as (server, _), pytest.raises(Refused) as refusal:
        server.post("hooks", {})
    assert (refusal.value.status, refusal.value.retry_after) == (429, 7)


def test_a_reply_that_stalls_is_given_up_on():
    with replying(OK, closes=False) as (server, _), pytest.raises(Unavailable, match="in time"):
        server.post_within("hooks", {}, 0.05)


def test_nothing_goes_in_clear_to_an_https_address():
    with replying(OK + b"\r\n{}", "https://127.0.0.1:{}") as (server, requests), pytest.raises(Unavailable):
        server.post("hooks", {})
    assert b"zdt_any" not in requests[0]

"""Reaching a team's server that has a private authority's certificate, directly and through a proxy."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.core.management import CommandError

from sessions_app.client.server import Server, Unavailable
from sessions_app.client_state import local_state


class Team(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200 if self.headers["User-Agent"] else 403)
        self.end_headers()
        self.wfile.write(b'{"token": "for-mcp"}')

    do_GET = do_POST


class Proxy(BaseHTTPRequestHandler):
    """Tunnels to the test's server, whatever name is asked for."""

    def do_CONNECT(self):
        self.server.asked.append((self.path, self.headers["Proxy-Authorization"], self.headers["X-Agents-Token"]))
        with socket.create_connection(("127.0.0.1", self.server.team_port)) as team:
            self.send_response(200)
            self.end_headers()
            other = {team: self.connection, self.connection: team}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@contextmanager
def serving(handler, context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def team_port(tmp_path, monkeypatch):
    for name in ("https_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=team -addext"
    names = "subjectAltName=DNS:toldonce.test,IP:127.0.0.1"
    subprocess.run([*make.split(), names], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    with serving(Team, context) as server:
        yield server.server_port


def test_a_private_authority_is_named_once_and_saved(command, team_port, tmp_path):
    connect = ("connect", "--url", f"https://127.0.0.1:{team_port}", "--token", "zdt_any")
    with pytest.raises(CommandError, match=r"not trusted.*--ca FILE"):
        command(*connect)
    for name, cause in (("key.pem", "holds no certificate"), ("none.pem", "cannot be read")):
        with pytest.raises(CommandError, match=cause):
            command(*connect, "--ca", str(tmp_path / name))
    command(*connect, "--ca", str(tmp_path / "ca.pem"))
    (tmp_path / "ca.pem").unlink()
    command("connect")
    command(*connect)
    assert Server.connected(local_state()).post("mcp-token", {}) == {"token": "for-mcp"}


def test_a_proxy_is_asked_for_a_tunnel_to_a_remote_server_and_sees_no_token(team_port, tmp_path, monkeypatch):
    ca = (tmp_path / "ca.pem").read_text()
    with serving(Proxy) as proxy:
        proxy.asked = []
        proxy.team_port = team_port
        monkeypatch.setenv("HTTPS_PROXY", f"http://sam:a%40b@127.0.0.1:{proxy.server_port}")
        for url in ("https://toldonce.test", f"https://127.0.0.1:{team_port}"):
            assert Server(url, "zdt_any", ca=ca).post("mcp-token", {})
        assert proxy.asked == [("toldonce.test:443", "Basic c2FtOmFAYg==", None)]
    monkeypatch.setenv("HTTPS_PROXY", "socks5://127.0.0.1:1")
    with pytest.raises(Unavailable, match="HTTPS_PROXY is not an address"):
        Server("https://toldonce.test", "zdt_any").check_token()

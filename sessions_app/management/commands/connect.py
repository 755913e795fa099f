import json
import os
import socket
import ssl
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.management import CommandError, CommandParser, call_command

from sessions_app import local_server
from sessions_app.accounts import tokens
from sessions_app.client import saved_copies, shipper
from sessions_app.client.server import Revoked, Server, Unavailable, is_loopback
from sessions_app.client.state import CONNECTION, Connection, State
from sessions_app.client_state import local_state
from sessions_app.database import migrating
from sessions_app.ingest.scanner import local_transcripts
from sessions_app.installers import choosing
from sessions_app.installers.installer import Installer
from sessions_app.installers.settings_files import SettingsFileError
from sessions_app.management import base

NEW_TOKEN = "Get a new one (`toldonce token NAME` on the server), then run `toldonce connect --url URL --token -`."


class Command(base.PlainCommand):
    help = "Install the hooks, slash commands and MCP server into each installed agent. It is safe to repeat."
    examples = ("connect --agent codex", "connect --url https://toldonce.example.com --token -")
    stealth_options = ("next_steps",)  # `setup` turns the closing advice off

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--url", help="a team's server; by default, the one already connected, or this machine's")
        parser.add_argument("--token", help="a device token for that server; - reads it from standard input")
        parser.add_argument("--ca", metavar="FILE", help="a private authority's certificate (PEM) for that server")
        choosing.add_flag(parser)

    def handle(
        self, url: str | None, token: str | None, ca: str | None, agent: list[str] | None, **options: Any
    ) -> None:
        if bool(url) != bool(token):
            raise CommandError("--url and --token go together.")
        state = local_state()
        if cause := state.write_fault():
            raise CommandError(f"Nothing was changed, since nothing can be saved in {state.folder}: {cause}.")
        chosen, faults = choosing.with_readable_settings(choosing.chosen(agent))
        if not chosen:
            raise CommandError("\n".join(["Not connected.", *faults]))
        before = state.connection()
        if ca and not (url or before.get("url", "")).startswith("https://"):
            raise CommandError("--ca is for a team's server with an https:// address.")
        url = url and url.rstrip("/")
        saved_ca = before.get("ca", "") if url in (None, before.get("url")) else ""
        certificates = _certificates_in(ca) if ca else saved_ca
        outage = ""
        try:
            if url and token:
                token = sys.stdin.readline() if token == "-" else token
                connection = _team_connection(url, token.strip(), certificates)
            elif before.get("local", True):
                connection = _local_connection(before)
            else:
                connection, outage = _renewed_connection(state, before | {"ca": certificates})
            state.save_text(CONNECTION, json.dumps(connection))
        except Revoked:
            raise CommandError(f"Not connected: the token is unknown or revoked. {NEW_TOKEN}") from None
        except Unavailable as error:
            raise CommandError(f"Not connected: {error}") from None
        state.remove("fault", *state.names("cursors"))
        if connection["token"] != before.get("token") and (before or not connection["local"]):
            saved_copies.drop_all(state)
        if connection != before:  # the agents that were connected before would be left with the old address or token
            chosen += [installer for installer in choosing.connected() if installer not in chosen]
        for installer in chosen:
            try:
                self._install(installer, connection, outage)
            except SettingsFileError as error:
                faults.append(f"{installer.name} is not connected: {error}")
        if outage:
            self.stdout.write(f"The hooks are installed, but {outage}. Run `toldonce connect` again once it answers.")
        elif options.get("next_steps", True):
            self._next_steps(state, connection)
        if faults:
            raise CommandError("\n".join(faults))

    def _install(self, agent: Installer, connection: Connection, outage: str) -> None:
        lines = agent.install(connection["url"], connection["mcp_token"])
        if obstacle := agent.obstacle():
            lines.insert(0, f"Set up {agent.name} for {connection['url']}. {obstacle.text} {obstacle.remedy}")
        elif not outage:
            lines.insert(0, f"Connected {agent.name} to {connection['url']}. New sessions will start with a briefing.")
        if obstacle := agent.mcp_obstacle(connection["url"]):
            lines.append(f"{obstacle.text} {obstacle.remedy}")
        for line in lines:
            self.stdout.write(line)

    def _next_steps(self, state: State, connection: Connection) -> None:
        if connection["local"]:
            self.stdout.write("Keep `toldonce serve` running, or run `toldonce autostart` to start it at login.")
            call_command("reader", "ask", stdout=self.stdout)
        elif found := [str(path) for path in local_transcripts()]:
            for path in (path for path in found if not _is_sent_with_its_session(path)):
                shipper.enqueue(state, path, when=os.path.getmtime(path))
            shipper.start(state)
            self.stdout.write(
                "This machine's history is being sent in the background; `toldonce status` shows how far."
            )


def _certificates_in(path: str) -> str:
    """Returns a PEM file's text, which is saved so that the hooks need neither the file nor a variable."""
    try:
        text = Path(path).read_text("ascii", errors="ignore")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise CommandError(f"{path} holds no certificate in PEM form.") from None
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None
    if "PRIVATE KEY" in text:
        raise CommandError(f"{path} holds a private key. Give a file with only the authority's certificate.")
    return text


def _is_sent_with_its_session(path: str) -> bool:
    """Returns whether this is a subagent's transcript whose session's transcript is also on disk."""
    return "/subagents/" in path and os.path.isfile(path.rpartition("/subagents/")[0] + ".jsonl")


def _local_connection(before: Connection) -> Connection:
    """Returns a connection to this machine's server. It keeps the tokens of `before` that still work."""
    migrating.ensure_migrated()
    token = before.get("token", "")
    mcp_token = before.get("mcp_token", "")
    if not tokens.device_for(token):
        token = tokens.create_token(tokens.local_user(), socket.gethostname())
    if not tokens.device_for(mcp_token) and (device := tokens.device_for(token)):
        mcp_token = tokens.create_mcp_token(device)
    return {"url": local_server.url(), "token": token, "mcp_token": mcp_token, "local": True}


def _renewed_connection(state: State, saved: Connection) -> tuple[Connection, str]:
    """Returns the saved connection to a team's server, with a new MCP token if the old one was revoked.

    The second value says why the server could not be reached, and is "" if it answered.
    """
    server = Server.of(saved, state)
    try:
        server.check_token()
        try:
            Server.of(saved | {"token": saved["mcp_token"]}).check_token()
        except Revoked:
            return saved | {"mcp_token": server.post("mcp-token", {})["token"]}, ""
    except Revoked:
        raise
    except Unavailable as error:
        return saved, str(error)
    return saved, ""


def _team_connection(url: str, token: str, ca: str) -> Connection:
    """Returns a new connection to a team's server, after checking its address and the token."""
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        is_address = False
    if not is_address:
        raise CommandError(f"{url!r} is not a server's address, such as https://toldonce.example.com.")
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise CommandError("Transcripts and the token would travel in clear. Use an https:// address.")
    if not (token.isascii() and token.isprintable() and token):
        raise CommandError("That is not a token. `toldonce token NAME` on the server prints one.")
    mcp_token = Server(url, token, ca=ca).post("mcp-token", {})["token"]
    return {"url": url, "token": token, "mcp_token": mcp_token, "local": False, "ca": ca}

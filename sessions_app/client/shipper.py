"""Sending transcripts' new bytes to the server, in a process that the session does not wait for."""

from __future__ import annotations

import fcntl
import gzip
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sessions_app.client import ignoring
from sessions_app.client.guards import enforcing
from sessions_app.client.identity import identify
from sessions_app.client.server import Refused, Server, Unavailable
from sessions_app.client.state import State, file_name
from sessions_app.common import pieces, transcript_files
from sessions_app.common.agents import agent

ENTRY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "entry.py")
LINGER = 1.5  # the final reply, and the records after it, can reach the file after Stop has fired
LONGEST_WAIT = 300


def enqueue(state: State, transcript: str, ended: bool = False, when: float = 0) -> None:
    """The entry stays until its session is sent, so an outage only delays it. The latest `when` goes first."""
    name = f"queue/{when or time.time():017.6f}-{os.urandom(4).hex()}"
    state.save(name, {"path": transcript, "ended": ended, "at": when or time.time()})


def start(state: State) -> None:
    command, nowhere = [sys.executable, "-I", "-S", ENTRY, state.data_folder, "ship"], subprocess.DEVNULL
    subprocess.Popen(
        command, stdin=nowhere, stdout=nowhere, stderr=nowhere, cwd="/", env=_bare(), start_new_session=True
    )


def run(state: State) -> None:
    """Empty the queue. If another shipper is at it, that one will see what was added."""
    while state.names("queue") and (server := Server.connected(state)):
        with open(state.path("shipper.lock"), "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _ship_batch(state, server)
            except BlockingIOError:
                return
            except Unavailable as error:
                state.save_text("fault", f"Sending failed: {error}")
                return
        if state.text("fault").startswith("Sending"):
            state.remove("fault")


def ship_session(state: State, server: Server, transcript: str) -> str:
    """Send a transcript and its subagents'. Returns the session's id, or nothing if it is not to be sent."""
    if not (about := _describe(transcript)):
        return ""
    place = identify(state, about["cwd"])
    place["remote"] = place["remote"] or about["remote"]
    if ignoring.keeps_out(state, about["session"], transcript, about["cwd"], place):
        return ""
    for path in (transcript, *agent(about["provider"]).companions(transcript)):
        try:
            cursor, stamp = state.load(f"cursors/{file_name(path)}"), pieces.stamp(path)
            due = cursor.get("stamp") != stamp and not cursor.get("unwanted")
            if due and _describe(path).get("session") == about["session"]:
                _ship_file(state, server, path, about | place | {"machine": state.machine(), "source": path}, stamp)
        except (FileNotFoundError, PermissionError):
            continue
    return about["session"]


def _describe(path: str) -> dict[str, str]:
    """As `files.describe`, but empty for a file that has nothing to send."""
    try:
        return (transcript_files.describe(path) if os.path.isfile(path) else None) or {}
    except (OSError, transcript_files.NotATranscript):
        return {}


def _ship_batch(state: State, server: Server) -> None:
    names = state.names("queue")[:-21:-1]
    for name in names:
        if entry := state.load(name):
            with _reported(state, entry["path"]):
                session = ship_session(state, server, entry["path"])
                if session and entry["ended"]:
                    provider = _describe(entry["path"]).get("provider")
                    server.post("hooks", {"hook_event_name": "SessionEnd", "session_id": session, "provider": provider})
            if 0 <= time.time() - entry["at"] < LINGER:
                continue
        state.remove(name)
    while (pending := enforcing.pending_hits(state))[0]:
        with _reported(state, "A record of guard hits"):
            server.post("guards/hits", {"hits": pending[1]})
        state.remove(*pending[0])
    if names[0] in state.names("queue"):
        time.sleep(LINGER / 2)


@contextmanager
def _reported(state: State, what: str) -> Iterator[None]:
    """What the server will never take must not hold up the rest."""
    try:
        yield
    except Refused as error:
        if error.status not in (400, 413):
            raise
        state.save_text("fault", f"{what} was not sent: {error}")


def _ship_file(state: State, server: Server, path: str, about: dict[str, str], stamp: str) -> None:
    name = f"cursors/{file_name(path)}"
    cursor = {"offset": 0, "fingerprint": 0} | state.load(name)
    for _ in range(1000):
        try:
            for piece in pieces.read_pieces(path, cursor["offset"], cursor["fingerprint"]):
                query = {"offset": piece.offset, "fingerprint": piece.fingerprint}
                query["restart"] = int(piece.offset < cursor["offset"])
                if piece.skip:
                    query["skip_to"], query["skip_fingerprint"] = piece.skip
                server.upload(about | query, gzip.compress(piece.data, compresslevel=3))
                cursor = {"offset": piece.end, "fingerprint": piece.end_fingerprint}
                state.save(name, cursor)
            return state.save(name, {**cursor, "stamp": stamp})
        except Refused as error:
            if error.status == 409:  # the importer or another shipper got there first
                cursor = {field: error.answer[field] for field in ("offset", "fingerprint")}
            elif error.status == 429:
                time.sleep(min(error.retry_after, LONGEST_WAIT))
            elif error.status == 410:
                ignoring.keep_out(state, about["session"])  # cursors do not outlive `connect`
                return state.save(name, {"unwanted": True})
            else:
                raise
    raise Unavailable(f"the server keeps turning {path} away")


def _bare() -> dict[str, str]:
    """A hook inherits the agent's API key, which a process that outlives it has no use for."""
    return {name: value for name, value in os.environ.items() if name in ("HOME", "SSL_CERT_FILE", "SSL_CERT_DIR")}

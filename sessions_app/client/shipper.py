"""Leaving work for the shipper, a process that no session waits for, and starting it. `shipping` is what it runs."""

import os
import sys
import time
from typing import TypedDict

from sessions_app.client.answer import HookAnswer
from sessions_app.client.hook_input import HookInput
from sessions_app.client.protocol import Receipt
from sessions_app.client.state import State

ENTRY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "entry.py")
# A hook inherits the agent's API key, which a process that outlives it has no use for. Only these are passed on.
_ENVIRONMENT = ("HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")


class QueuedTranscript(TypedDict):
    path: str
    ended: bool  # whether the session is over
    at: float


def enqueue(state: State, transcript: str, ended: bool = False, when: float = 0) -> None:
    """Queues a transcript until it is sent, so an outage only delays it. The latest `when` is sent first."""
    when = when or time.time()
    state.save(f"queue/{when:017.6f}-{os.urandom(4).hex()}", QueuedTranscript(path=transcript, ended=ended, at=when))


def waiting(state: State) -> set[str]:
    """Returns the transcripts that are queued. Each turn of a session adds an entry."""
    return {str(entry.get("path")) for entry in state.load_all("queue").values()}


def watch(state: State, transcript: str) -> None:
    """Has every shipper send what is new in a session, since no hook runs when its terminal is killed."""
    state.save(state.name_for("watched", transcript), QueuedTranscript(path=transcript, ended=False, at=time.time()))


def save_receipt(state: State, given: HookInput, printed: HookAnswer) -> None:
    """Notes what a hook printed. The server counts a memory as told only once the shipper brings it a receipt."""
    receipt = Receipt(session=given.session[:200], cwd=given.cwd, at=time.time(), servings=list(printed.servings))
    state.save(f"receipts/{time.time_ns()}-{os.urandom(4).hex()}", receipt)


def start(state: State) -> None:
    """Starts a process that calls `shipping.run`."""
    import subprocess  # slow to import, and a prompt starts no process

    subprocess.Popen(
        [sys.executable, "-I", "-S", ENTRY, state.data_folder, "ship"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={name: value for name, value in os.environ.items() if name in _ENVIRONMENT},
        start_new_session=True,
    )

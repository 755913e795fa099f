"""Having the connected server run an everyday command, which then needs neither Django nor a database here."""

from __future__ import annotations

import os
import shutil
import sys

from sessions_app.client import briefings, git, remedies
from sessions_app.client.guards import saved_guards
from sessions_app.client.guards.own_commands import is_harmless
from sessions_app.client.identity import identify
from sessions_app.client.server import Refused, Revoked, Server, Unavailable
from sessions_app.client.state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

EVERYDAY = ("briefing", "digest", "guards", "memories", "projects", "remember", "search", "sessions", "show", "usage")
_ANSWERED_HERE = {"-h", "--help", "--version", "--local", "--user"}
_TEAM_SECONDS, _OWN_SECONDS = 120, 10  # a guard's backtest reads all of a project's history


def describe(state: State, command: str) -> Json:
    """All that a command may know of this machine: the current folder's repository, and the terminal."""
    try:
        cwd = os.getcwd()
    except FileNotFoundError:  # a worktree that was removed from under the shell
        cwd = os.environ.get("PWD", "")
    repository: Json = identify(state, cwd) | {"cwd": cwd, "machine": state.machine()}
    ignored = state.ignores(cwd, repository)
    if command == "briefing" and not ignored:
        repository |= git.look(repository["root"], seconds=5)
    return {
        "repository": repository,
        "ignored": ignored,
        "paused": bool(state.paused_until()),
        "width": shutil.get_terminal_size().columns if sys.stdout.isatty() else 0,
        "colour": sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb",
    }


def hand_over(state: State, arguments: list[str]) -> Json | None:
    """The command's `stdout`, `stderr` and exit `status` from the server, or None if it is to run in this process.

    Raises `Unavailable` if only a team's server can run it, and that cannot be asked.
    """
    options = {word.partition("=")[0] for word in arguments[: [*arguments, "--"].index("--")]}
    if arguments[0] not in EVERYDAY or options & _ANSWERED_HERE or not (saved := state.connection()):
        return None
    if not saved["local"]:
        return _ask_team(state, Server(saved["url"], saved["token"], state), arguments)
    # This machine's own server only saves time, and lacks this shell's settings. A command that it did not answer is
    # run again here, so the only change that it is given is `remember`, which is safe to repeat.
    may_repeat = is_harmless(arguments) or arguments[0] == "remember"
    if not may_repeat or arguments[0] == "digest" or os.environ.get("TOLDONCE_DATABASE_URL"):
        return None
    try:
        answer = _ask(state, Server(saved["url"], saved["token"]), arguments, _OWN_SECONDS)
    except Unavailable:
        return None
    return None if answer["status"] else answer


def _ask_team(state: State, server: Server, arguments: list[str]) -> Json:
    try:
        return _ask(state, server, arguments, _TEAM_SECONDS)
    except Revoked as error:
        raise Unavailable(f"{error}. Run `toldonce connect` with a new one.") from None
    except Refused as error:
        if error.status == 404:
            raise Unavailable(f"the server at {server.url} is too old to run commands. Use its dashboard.") from None
        raise


def _ask(state: State, server: Server, arguments: list[str], seconds: float) -> Json:
    body = describe(state, arguments[0]) | {"arguments": arguments, "cached_memories": briefings.memory_ids(state)}
    answer = server.post("commands", body, seconds)
    briefings.drop_memories(state, answer["withdrawn"])
    if "guards" in answer:  # so that a guard applies, or stops applying, at once
        saved_guards.save(state, body["repository"]["root"], answer["guards"])
        remedies.save(state, body["repository"]["root"], answer["pitfalls"])
    return answer

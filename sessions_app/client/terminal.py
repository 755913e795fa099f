"""Having the connected server run an everyday command, which then needs neither Django nor a database here."""

import os
import shutil
import sys
from contextlib import suppress

from sessions_app.client import git, ignoring, redacting, refreshing, rules_file, saved_copies
from sessions_app.client.guards.own_commands import is_harmless
from sessions_app.client.protocol import CommandReply, TerminalFacts
from sessions_app.client.server import Refused, Revoked, Server, Unavailable, may_have_acted
from sessions_app.client.state import State
from sessions_app.client.workplaces import workplace

EVERYDAY = (
    *("briefing", "digest", "guards", "memories", "projects", "remember", "search", "sessions", "show", "usage"),
    *("export", "import"),  # only of rules files
)
TEAM_SERVER_SECONDS = 120  # a guard's backtest reads all of a project's history
OWN_SERVER_SECONDS = 10
_RUN_HERE_FLAGS = {"-h", "--help", "--version", "--local", "--user"}


def describe(state: State, command: str) -> TerminalFacts:
    """Returns what `command` may know of this machine: the current folder's repository, and the terminal."""
    try:
        cwd = os.getcwd()
    except FileNotFoundError:  # a worktree that was removed from under the shell
        cwd = os.environ.get("PWD", "")
    place = workplace(state, cwd)
    ignored = ignoring.is_ignored(state, cwd, place)
    if command == "briefing" and not ignored:
        place = {**place, **git.status(place["root"], seconds=5)}
    return TerminalFacts(
        repository=place,
        ignored=ignored,
        paused=bool(state.paused_until()),
        width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 0,
        colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb",
    )


def hand_over(state: State, arguments: list[str]) -> CommandReply | None:
    """Returns the outcome of running a command on the server, or None if it is to run in this process.

    Raises `Unavailable` if only a team's server can run it, and that server cannot be used.
    """
    before_operands = arguments[: arguments.index("--")] if "--" in arguments else arguments
    flags = {word.partition("=")[0] for word in before_operands}
    connection = state.connection()
    if arguments[0] not in EVERYDAY or flags & _RUN_HERE_FLAGS or not connection:
        return None
    files = [word for word in arguments if rules_file.is_rules_file(word)] if arguments[0] == "import" else []
    if (arguments[0] == "import" and not files) or (arguments[0] == "export" and "rules" not in arguments):
        return None
    if not connection["local"]:
        return _run_on_team_server(state, Server.of(connection, state), arguments, files)
    # This machine's own server only saves time, and lacks this shell's settings. A command that it does not answer is
    # run again here, so the only change that it is given is `remember`, which is safe to repeat.
    may_repeat = is_harmless(arguments) or arguments[0] == "remember"
    if not may_repeat or arguments[0] == "digest" or os.environ.get("TOLDONCE_DATABASE_URL"):
        return None
    try:
        reply = _run_on(state, Server.of(connection), arguments, {}, OWN_SERVER_SECONDS)
    except Unavailable:
        return None
    return None if reply["status"] else reply


def _run_on_team_server(state: State, server: Server, arguments: list[str], files: list[str]) -> CommandReply:
    try:
        texts = {redacting.redacted(path): redacting.redacted(rules_file.read(path)) for path in files}
        return _run_on(state, server, redacting.redacted(arguments), texts, TEAM_SERVER_SECONDS)
    except redacting.CannotRedact as error:
        raise Unavailable(f"{error}.") from None
    except Revoked as error:
        raise Unavailable(f"{error}. Run `toldonce connect` with a new one.") from None
    except Unavailable as error:
        if isinstance(error, Refused) and error.status == 404:
            raise Unavailable(f"the server at {server.url} is too old to run commands. Use its dashboard.") from None
        if may_have_acted(error) and not is_harmless(arguments):
            raise Unavailable(f"{error}. The command may have been carried out; `toldonce memories` shows.") from None
        raise


def _run_on(state: State, server: Server, arguments: list[str], files: dict[str, str], seconds: float) -> CommandReply:
    """Runs the command, and saves the guards as it left them, so that a change applies at once."""
    facts = describe(state, arguments[0])
    facts["files"] = files
    reply: CommandReply = server.post("commands", {**facts, "arguments": arguments}, seconds)
    saved_copies.save_project(state, facts["repository"]["root"], reply)
    if not is_harmless(arguments):  # it may have changed another project's rules too
        with suppress(Unavailable):  # the command itself is done, and the shipper refreshes again
            refreshing.from_server(state, server)
    return reply

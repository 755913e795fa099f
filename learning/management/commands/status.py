import sys
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import OperationalError

from learning.encoders import embeddings
from learning.llm.asking import llm_for
from learning.management.arguments import add_json
from learning.models.memories import Memory
from learning.reports import health, mailing
from learning.reports.health import Problem, kept_in_words
from learning.serving.rules import left_out_lines
from learning.text.formatting import counted, moment
from sessions_app import local_server
from sessions_app.client import ignoring, shipper
from sessions_app.client.protocol import UPGRADE_REQUIRED
from sessions_app.client.server import Refused, Revoked, Server, Unavailable
from sessions_app.client.state import Connection, State
from sessions_app.client_state import local_state
from sessions_app.installers import choosing
from sessions_app.installers.settings_files import SettingsFileError
from sessions_app.management import base
from sessions_app.management.commands.connect import NEW_TOKEN
from sessions_app.projects.ignored import is_ignored
from sessions_app.transcripts import llm_tokens

Finding = str | Problem  # a string says that something is fine
DAMAGED = {
    "connection.json": Problem("The saved connection is damaged.", "Run `toldonce connect`, with --url for a team."),
    "guards": Problem("A copy of guards is damaged.", "The next session in its repository fetches it again."),
    "ignored": Problem("The ignore list is damaged.", "Run `toldonce ignore PATH` again for each folder."),
}


class Command(base.Command):
    help = "Check every part and say how to fix what is wrong."
    examples = ("status", "status --check --json")
    in_users_zone = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--check", action="store_true", help="exit with status 1 if anything needs attention")
        add_json(parser)

    def execute(self, *args: Any, **options: Any) -> Any:
        """Runs without a database on a team's laptop, which has none, and on a full disk, where it cannot be opened."""
        try:
            if base.team_server() and not local_server.running_version():
                return base.PlainCommand.execute(self, *args, **options)
            return super().execute(*args, **options | {"local": True})
        except OperationalError:
            if not local_state().write_fault():
                raise
        self.output = options.get("stdout") or sys.stdout
        self._report(list(_client(local_state())), options)
        return None

    def handle(self, **options: Any) -> None:
        state = local_state()
        connection = state.connection()
        findings: list[Finding] = []
        if connection.get("local", True) or local_server.running_version():
            findings += [_server(), *self._stored_data()]
        refusal = _refusal(state, connection)
        findings += _hooks(connection, server_accepts=not refusal)
        if refusal:
            findings.append(refusal)
        findings += _client(state)
        self._report(findings, options)

    def _report(self, findings: list[Finding], options: dict[str, Any]) -> None:
        problems = [finding for finding in findings if isinstance(finding, Problem)]
        if options["json"]:
            report = {
                "version": settings.VERSION,
                "data": str(settings.DATA_DIR),
                "ok": [finding for finding in findings if isinstance(finding, str)],
                "problems": [{"text": problem.text, "remedy": problem.remedy} for problem in problems],
            }
            self.print_json(report)
        else:
            self._print(findings)
        if options["check"] and problems:
            raise CommandError("Something needs attention.")

    def _print(self, findings: list[Finding]) -> None:
        self.console.print(f"Toldonce {settings.VERSION}, data in {settings.DATA_DIR}", style="bold")
        for finding in sorted(findings, key=lambda finding: isinstance(finding, Problem)):
            if isinstance(finding, Problem):
                self.console.print(f"!  {finding.text}", style="yellow")
                self.console.print(f"   {finding.remedy}")
            else:
                self.console.print(f"ok {finding}")

    def _stored_data(self) -> Iterator[Finding]:
        memories = Counter(Memory.objects.filter(owner=self.user).values_list("status", flat=True))
        yield kept_in_words(self.user)
        if ignored := [str(project) for project in self.user.projects.all() if is_ignored(project)]:
            yield f"Ignored projects: {', '.join(ignored)}"
        yield f"Memories: {memories['active']} active, {memories['suggested']} suggested"
        yield from left_out_lines(self.user)
        yield health.progress(self.user) or "Everything is learned"
        if model := embeddings.embedder():
            yield f"Embeddings: {model.name}"
        if llm := llm_for(self.user.pk):
            yield f"The reader is on: {llm.name}"
        else:
            yield "The reader is off; `toldonce reader` says how to turn it on"
        if not mailing.fault(self.user):  # a fault is among the problems below
            yield f"Digest: {mailing.describe(self.user)}"
        if not llm_tokens.has_table(llm_tokens.CHAT):
            yield "Token counts are estimates, which err high, until tiktoken's tables are downloaded"
        yield from health.problems(self.user)


def _server() -> Finding:
    if _another_installation_answers():
        text = f"The server is not running. The Toldonce at {local_server.url()} is another installation."
        return Problem(text, "Run `toldonce setup`, which takes a free port.")
    version = local_server.running_version()
    if not version:
        return Problem("The server is not running.", "Run `toldonce setup`, or `toldonce serve` for now.")
    if version != settings.VERSION:
        return Problem(f"An old server, version {version}, is still running.", "Stop it and start it again.")
    return f"Serving at {settings.PUBLIC_URL or local_server.url()}"


def _hooks(connection: Connection, server_accepts: bool) -> Iterator[Finding]:
    """Yields a finding about each installed agent."""
    moved = connection.get("local") and connection["url"] != local_server.url()
    for agent in choosing.installed():
        try:
            agent.check_settings()
        except SettingsFileError as error:
            yield Problem(str(error), "Fix that, then run `toldonce connect`.")
            continue
        if not agent.is_connected() and choosing.connected():  # the user may have left it out
            yield f"{agent.name} is left out; `toldonce connect --agent {agent.provider}` adds it"
        elif not agent.is_connected():
            yield Problem(f"{agent.name} is not connected ({agent.hooks_file}).", "Run `toldonce connect`.")
        elif not agent.hooks_are_current() or not connection or moved:
            stale = f"{agent.name}'s hooks are stale: they are of another version, folder or port."
            yield Problem(stale, "Run `toldonce connect`.")
        elif obstacle := agent.obstacle() or agent.mcp_obstacle(connection["url"]):
            yield Problem(obstacle.text, obstacle.remedy)
        elif server_accepts and not (connection["local"] and _another_installation_answers()):
            yield f"{agent.name} is connected to {connection['url']}"


def _another_installation_answers() -> bool:
    return not local_server.running_version() and "version" in local_server.health()


def _refusal(state: State, connection: Connection) -> Problem | None:
    """Returns why the hooks cannot use the server that they were given, if they cannot."""
    if (server := Server.connected(state)) and (not connection["local"] or local_server.running_version()):
        try:
            server.check_token()
        except Revoked as error:
            return Problem(f"Not connected: {error}.", "Run `toldonce connect`." if connection["local"] else NEW_TOKEN)
        except Unavailable as error:
            if isinstance(error, Refused) and error.status == UPGRADE_REQUIRED:
                return Problem("This machine is too old for its server.", f"{error.answer['detail']}.")
            return Problem(f"The hooks cannot use the server: {error}", "Check that it runs, then `toldonce connect`.")
    return None


def _client(state: State) -> Iterator[Finding]:
    """Yields findings about the files that the hooks keep on this machine."""
    if cause := state.write_fault():
        yield Problem(f"Nothing can be saved in {state.folder}: {cause}.", "Make room. The saved guards still apply.")
    for kind in sorted({name.partition("/")[0] for name in state.damaged()}):
        yield DAMAGED[kind]
    if names := ignoring.IgnoreList(state).names():
        yield f"Ignored, so their sessions are kept out: {', '.join(names)}"
    if folders := [cwd for cwd in ignoring.kept_out(state).values() if cwd]:
        yield f"{counted(len(folders), 'session')} kept out for good while ignored, the latest in {folders[-1]}"
    if waiting := shipper.waiting(state):
        yield f"{counted(len(waiting), 'transcript')} waiting to be sent"
    if fault := state.text("fault"):
        yield Problem(fault, "The next session tries again. `toldonce connect` clears this message.")
    if until := state.paused_until():
        yield Problem(f"Paused until {moment(datetime.fromtimestamp(until, UTC))}.", "Run `toldonce pause --off`.")

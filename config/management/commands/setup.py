import sys
import time
from collections.abc import Callable
from io import StringIO
from subprocess import Popen
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser, call_command
from rich.prompt import Confirm

from config.processes import autostart, background
from config.processes.web import listen
from learning.jobs.stages import Wave
from learning.llm.asking import llm_for
from learning.llm.backfill import request_backfill, unread_sessions
from learning.management.audit_lines import print_rules
from learning.management.memory_lines import print_memories
from learning.management.reader_start import follow_reading, put_offer, turn_on
from learning.memories.audit.breaks import most_broken
from learning.memories.audit.on_disk import store_files_of_latest
from learning.memories.memory_lists import for_review
from learning.memories.reader.offer import offer_for
from learning.models.memories import Memory
from learning.reports.health import kept_in_words
from learning.text.formatting import counted, listed
from sessions_app import local_server
from sessions_app.accounts.tokens import local_user
from sessions_app.common import locks
from sessions_app.common.errors import UserError
from sessions_app.database import migrating
from sessions_app.ingest.scanner import nothing_found
from sessions_app.installers import choosing
from sessions_app.management import base
from sessions_app.models import Project, Session

HOST = "127.0.0.1"
PORTS_TRIED = 20
START_SECONDS = 120
SUGGESTIONS_SHOWN = 5
PROJECTS_AUDITED = 5
BROKEN_RULES_SHOWN = 3


class Command(base.PlainCommand):
    help = "Start the server now and at login, connect your agents, and learn from your history. Safe to repeat."
    examples = ("setup", "setup --yes --agent claude")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("-y", "--yes", action="store_true", help="ask nothing, and leave the reader off")
        parser.add_argument("--reader", action="store_true", help="turn the reader on without asking")
        parser.add_argument("--port", type=int, help="by default, the port last used, or the next free one")
        choosing.add_flag(parser)

    def handle(self, yes: bool, reader: bool, port: int | None, agent: list[str] | None, **options: Any) -> None:
        if url := base.team_server():
            call_command("connect", agent=agent, stdout=self.stdout, stderr=self.stderr)
            self.stdout.write(f"This machine uses a team's server, so none is started here. Sign in at {url}")
            return
        if not yes:
            self._confirm(agent)
        migrating.ensure_migrated()
        self.user = local_user()
        self.faults: list[str] = []
        with locks.wait_for_lock(settings.DATA_DIR / "setup.lock"):  # a second `setup` waits, then finds this done
            self._heading("Starting the server")
            self._start(port)
            self._heading("Connecting your agents")
            self._attempt(lambda: call_command("connect", agent=agent, next_steps=False, stdout=self.stdout))
        self._heading("Reading your history")
        self._read_history()
        self.audited: list[Project] = []
        self._attempt(lambda: self.audited.extend(store_files_of_latest(self.user, PROJECTS_AUDITED)))
        self._attempt(lambda: self._offer_reader(agreed=reader, ask=not yes))
        self._finish(self._read_newest_project())
        if self.faults:
            raise CommandError(f"Not everything was done. {' '.join(self.faults)}")

    def _confirm(self, providers: list[str] | None) -> None:
        if not sys.stdin.isatty():
            raise CommandError("There is no terminal to ask in. Run `toldonce setup --yes`.")
        names = listed([agent.name for agent in choosing.chosen(providers)], 3)
        self.stdout.write(
            "This will:\n"
            f"  - run a server on {HOST}, now and at every login\n"
            f"  - add hooks, slash commands and an MCP server to {names}\n"
            f"  - keep a copy of your sessions in {settings.DATA_DIR}, with secrets redacted"
        )
        try:
            agreed = Confirm.ask("Go ahead?", default=True, console=self.console)
        except EOFError:
            agreed = False
        if not agreed:
            raise CommandError("Nothing was changed.")

    def _heading(self, text: str) -> None:
        self.console.print(f"\n{text}", style="bold")

    def _attempt(self, step: Callable[[], object]) -> None:
        """Runs a step. If it fails, the other steps still run, and the failure is reported at the end."""
        try:
            step()
        except (CommandError, UserError) as error:
            self.faults.append(str(error))

    def _start(self, port: int | None) -> None:
        unit = autostart.service().file
        is_current = local_server.running_version() == settings.VERSION and port in (None, local_server.port())
        if is_current and (unit.exists() or background.is_running()):
            self.stdout.write(f"It is running already, at {local_server.url()}.")
            return
        background.stop()
        is_running = locks.is_locked(local_server.lock_file())
        if not is_running:
            local_server.record_address(HOST, _free_port(port))
        elif port not in (None, local_server.port()):
            raise CommandError(f"Toldonce is running at {local_server.url()}. To change its port, stop it first.")
        if self._install_service():
            _wait_for_server(None)
            self.stdout.write(f"It runs at {local_server.url()}, now and at every login ({unit}).")
        elif is_running:
            _wait_for_server(None)
            self.stdout.write(
                f"It is running at {local_server.url()}, and stops with the terminal that started it. "
                "To have it outlast that, stop it there and run `toldonce setup` again."
            )
        else:
            _wait_for_server(background.start())
            self.stdout.write(
                f"It runs in the background at {local_server.url()}. Neither systemd nor launchd could start it, "
                "so run `toldonce setup` again after a reboot. `toldonce autostart --off` stops it."
            )

    def _install_service(self) -> bool:
        """Has systemd or launchd run the server. Returns False, and leaves no new file behind, if neither will."""
        unit = autostart.service().file
        existed = unit.exists()
        try:
            notes = autostart.install()
        except UserError:
            if not existed:
                unit.unlink(missing_ok=True)
            return False
        for note in notes:
            self.stdout.write(note)
        return True

    def _read_history(self) -> None:
        """Imports and learns. It prints totals, since the server has been importing at the same time."""
        self._attempt(lambda: call_command("import", no_learn=True, stdout=StringIO(), stderr=self.stderr))
        self._attempt(lambda: call_command("learn", until=Wave.MEMORIES, stdout=StringIO()))
        has_history = Session.objects.filter(owner=self.user).with_content().exists()
        self.stdout.write(f"Kept {kept_in_words(self.user)}." if has_history else nothing_found())

    def _offer_reader(self, agreed: bool, ask: bool) -> None:
        if not agreed:
            if offer := offer_for(self.user):
                put_offer(self.console, self.user, offer, ask)
        elif not llm_for(self.user.pk) and (offer := offer_for(self.user, again=True)):
            self.console.print(f"\n{offer.text}")
            turn_on(self.console, self.user, offer)
        else:
            request_backfill(Session.objects.filter(owner=self.user), summaries=False)

    def _read_newest_project(self) -> Project | None:
        """Waits for the reader, if it is about to read history. Returns the project that it reads first."""
        asked_for = Session.objects.filter(owner=self.user, llm_permit__asked_at__isnull=False)
        newest = unread_sessions(asked_for).order_by("-ended_at").first()
        if not newest or not llm_for(self.user.pk):
            return None
        self._heading(f"Reading {newest.project.name} for rules (Ctrl-C leaves that to the server)")
        if left := follow_reading(newest.project):
            self.stdout.write(f"{counted(left, 'turn')} of it are still unread. `toldonce status` shows how that goes.")
        return newest.project

    def _finish(self, project: Project | None) -> None:
        """Ends on the best suggestions, of the project that the reader has just read if any, and the worst breaks."""
        waiting = for_review(self.user, project, status=Memory.Status.SUGGESTED)
        if count := waiting.count():
            total = counted(count, "suggestion")
            self._heading(f"The best {SUGGESTIONS_SHOWN} of {total}" if count > SUGGESTIONS_SHOWN else total)
            print_memories(self.console, list(waiting[:SUGGESTIONS_SHOWN]), None)
        broken = most_broken(self.user, self.audited)[:BROKEN_RULES_SHOWN]
        for worst in dict.fromkeys(rule.project for rule in broken):
            self._heading(f"The rules most broken in {worst.name}")
            print_rules(self.console, [rule for rule in broken if rule.project == worst])
        self._heading("Next")
        if broken:
            self.stdout.write("See the calls, and enforce a rule with one key: toldonce audit, in its repository")
        if count:
            self.stdout.write("Decide on the suggestions, with one key each: toldonce review --all-projects")
        self.stdout.write("State a rule in a new session, or type /remember there.")
        self.stdout.write(f"Sign in (the link works once): {local_server.sign_in_link(self.user)}")


def _free_port(wanted: int | None) -> int:
    """Returns `wanted` if that port is free. With none wanted, returns the first free port from the one last used."""
    first = local_server.port() if wanted is None else wanted
    for port in range(first, first + PORTS_TRIED):
        try:
            with listen(HOST, port) as listener:
                return int(listener.getsockname()[1])
        except CommandError:
            if wanted is not None:
                raise
    raise CommandError(f"Ports {first} to {port} are all taken. Choose another with --port.")


def _wait_for_server(process: Popen[bytes] | None) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not (version := local_server.running_version()):
        if time.monotonic() > deadline or (process and process.poll() is not None):
            log = autostart.log_file() if process or sys.platform == "darwin" else "`journalctl --user -u toldonce`"
            raise CommandError(f"The server did not start, so nothing else was done. See {log}.")
        time.sleep(0.3)
    if version != settings.VERSION:
        raise CommandError(f"An old server, version {version}, is still running. Stop it, then run this again.")

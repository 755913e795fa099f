"""Commands that are written once, and run either in this process or on a server, for a connected machine.

Such a command learns of the person's machine only through its `Terminal`. It opens no path and reads no input.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from io import StringIO
from typing import Any

from django.core.management import CommandError, load_command_class
from django.utils import timezone
from rich.console import Console

from learning.memories.reach import check_reach
from learning.search.filters import Filters
from learning.serving.briefing.start import GitNow
from learning.serving.hooks import caller_project
from sessions_app.client import terminal
from sessions_app.client_state import local_state
from sessions_app.management import base
from sessions_app.models import Project, User
from sessions_app.projects.finding import Place, find_project

UNLIMITED = 10_000  # the width of output that goes to a pipe or a file


@dataclass(frozen=True)
class Terminal:
    """Where a command was typed."""

    place: Place
    branch: str = ""
    git: GitNow = field(default_factory=GitNow)
    ignored: bool = False
    paused: bool = False
    width: int = 0
    colour: bool = False
    files: Mapping[str, str] = field(default_factory=dict)  # the text of the rules files that the command names

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Terminal":
        """Returns the terminal that `terminal.describe` has described."""
        repository = given["repository"]
        place = Place.of(repository)
        git = GitNow(repository.get("head", ""), repository.get("modified"), repository.get("tips"))
        settings = {name: given[name] for name in ("ignored", "paused", "width", "colour")}
        return cls(place, repository.get("branch", ""), git, files=given.get("files", {}), **settings)


@dataclass(frozen=True)
class CommandResult:
    stdout: str
    stderr: str
    status: int


class Command(base.Command):
    """The base of the commands that `terminal.EVERYDAY` lists."""

    token_user: User | None = None  # set when a server runs it for a device
    in_users_zone = True

    @cached_property
    def terminal(self) -> Terminal:
        name = self.__module__.rpartition(".")[2]
        return Terminal.of(terminal.describe(local_state(), name))

    def parse(self, arguments: list[str]) -> dict[str, Any]:
        try:
            " ".join(arguments).encode()
        except UnicodeEncodeError:  # no database can store or look up such text
            raise CommandError("An argument is not UTF-8 text.", returncode=base.MISUSE) from None
        options = super().parse(arguments)
        if options.get("since") or options.get("until"):  # read again, now that it is known whose "today" is meant
            with timezone.override(self.find_user(options["user"], options["local"]).zone):
                return super().parse(arguments)
        return options

    def find_user(self, name: str | None, local: bool) -> User:
        if not self.token_user:
            return super().find_user(name, local)
        if name not in (None, self.token_user.username):
            raise CommandError("A device acts only as its owner.")
        return self.token_user

    @property
    def place(self) -> Place:
        return self.terminal.place

    @cached_property
    def console(self) -> Console:
        colour = self.terminal.colour
        return self.console_with(
            width=self.terminal.width or UNLIMITED, force_terminal=colour, color_system="standard" if colour else None
        )

    def project_here(self) -> Project | None:
        """Returns the current folder's project, as a session that starts there would find it."""
        if self.terminal.ignored:
            return find_project(self.user, self.place)
        return caller_project(self.user, self.place)

    def filters(self, options: dict[str, Any]) -> Filters:
        """Returns the filters that the flags of `arguments.add_session_filters` ask for."""
        given = {name: options[name] for name in vars(Filters()) if options[name] is not None}
        if given.get("project"):
            given["project"] = self.project(given["project"]).slug
        return Filters(**given)

    def check_reach(self, *projects: Project | None) -> None:
        check_reach(*projects, by_token=bool(self.token_user))

    @property
    def history_advice(self) -> str:
        """What to run when nothing is kept. A device sends its history by itself, and may be refused `import`."""
        if self.token_user:
            return "`toldonce status` says whether this machine's sessions are being kept."
        return "`toldonce import` reads your history."

    def note(self, line: str) -> None:
        """Prints a remark on stderr, so that it stays out of a pipe."""
        self.stdout.flush()
        self.stderr.write(line, style_func=str)  # not in the red of an error


def run(arguments: list[str]) -> CommandResult:
    """Runs an everyday command for another command: on the server if one answers, else in this process."""
    if answer := terminal.hand_over(local_state(), arguments):
        return CommandResult(answer["stdout"], answer["stderr"], answer["status"])
    return _run_and_capture(_load(arguments[0]), arguments)


def run_for(user: User, arguments: list[str], where: Terminal) -> CommandResult:
    """Runs an everyday command as the owner of a device token."""
    command = _load(arguments[0])
    command.token_user = user
    command.terminal = where
    return _run_and_capture(command, arguments)


def _load(name: str) -> Command:
    command = load_command_class("learning", name)
    assert isinstance(command, Command)
    return command


def _run_and_capture(command: Command, arguments: list[str]) -> CommandResult:
    stdout, stderr = StringIO(), StringIO()
    try:
        command.execute(**command.parse(arguments), stdout=stdout, stderr=stderr)
    except CommandError as error:
        return CommandResult(stdout.getvalue(), f"{stderr.getvalue()}toldonce: {error}\n", error.returncode)
    except SystemExit:  # argparse exits for an abbreviation of --help, such as --he
        return CommandResult(command.create_parser("toldonce", arguments[0]).format_help(), "", 0)
    return CommandResult(stdout.getvalue(), stderr.getvalue(), 0)

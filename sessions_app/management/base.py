"""What Toldonce's commands have in common."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NoReturn, TextIO

from django.core.management import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, connections
from django.utils import timezone
from rich.console import Console

from sessions_app.accounts.tokens import device_for, local_user
from sessions_app.client_state import local_state
from sessions_app.common.errors import UserError
from sessions_app.database import migrating
from sessions_app.models import Project, Session, User
from sessions_app.projects.finding import Place, ensure_project, find_project, local_place, named_project

MISUSE = 2  # the exit status for arguments that cannot be understood
MAX_PROJECTS_NAMED = 10
DJANGO_FLAGS = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color"}


class OneLineErrorParser(CommandParser):
    """Reports a mistake in one line, and ends its help with the command's examples."""

    examples: tuple[str, ...] = ()

    def error(self, message: str) -> NoReturn:
        raise CommandError(f"{message.removeprefix('argument ')}. See `{self.prog} --help`.", returncode=MISUSE)

    def format_help(self) -> str:
        examples = "".join(f"  toldonce {example}\n" for example in self.examples)
        return f"{super().format_help()}\nexamples:\n{examples}"


class PlainCommand(BaseCommand):
    """A command that needs no database."""

    examples: tuple[str, ...] = ()  # for --help, each without the leading `toldonce`
    requires_system_checks: list[str] = []
    suppressed_base_arguments = DJANGO_FLAGS  # they work, but --help leaves them out
    output: TextIO  # the stream under `self.stdout`, which adds no line ends

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        django_parser = super().create_parser(prog_name, subcommand, add_help=False)
        parser = OneLineErrorParser(prog=f"toldonce {subcommand}", description=self.help, parents=[django_parser])
        parser.examples = self.examples or (subcommand,)
        return parser

    def parse(self, arguments: list[str]) -> dict[str, Any]:
        """Returns the options for `execute`, from a command line that starts with the command's name."""
        parser = self.create_parser("toldonce", arguments[0])
        options, left_over = parser.parse_known_args(arguments[1:])
        if left_over:
            # Operands may follow a flag, as in `guards set --mode ask m12`. Only `parse_intermixed_args` takes
            # those, but it mishandles `--`, so it is the second try.
            options = parser.parse_intermixed_args(arguments[1:])
        return vars(options)

    def run_from_argv(self, argv: list[str]) -> None:
        """Runs the command. Unlike Django's method, it leaves a CommandError for the launcher to print."""
        self.execute(**self.parse(argv[1:]))
        connections.close_all()  # not after a failure, when an unfinished query still needs its connection

    def execute(self, *args: Any, **options: Any) -> Any:
        self.output = options.get("stdout") or sys.stdout
        with user_errors_in_one_line():
            return super().execute(*args, **options)

    def print_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value, cls=DjangoJSONEncoder, indent=2, ensure_ascii=False))

    @cached_property
    def console(self) -> Console:
        return self.console_with()

    def console_with(self, **options: Any) -> Console:
        """Returns a console on the command's output. Markup is off, since transcripts' text is printed."""
        return Console(file=self.output, markup=False, highlight=False, emoji=False, soft_wrap=True, **options)


class Command(PlainCommand):
    """A command that runs as one user. It creates or migrates the database if need be."""

    user: User
    in_users_zone = False  # whether its days and times are the user's, as on the pages, or the server's

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        add_database_flags(parser)
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        with user_errors_in_one_line():
            self.user = self.find_user(options.get("user"), options.get("local", False))
        with timezone.override(self.user.zone if self.in_users_zone else None):
            return super().execute(*args, **options)

    def find_user(self, name: str | None, local: bool) -> User:
        open_database(local)
        user = User.objects.filter(username=name).first() if name else local_user()
        if not user:
            raise CommandError(f"There is no user named {name!r}.")
        return user

    @property
    def place(self) -> Place:
        """Returns the current folder and its repository."""
        return local_place(os.getcwd())

    def project(self, slug: str | None = None, create: bool = False) -> Project:
        """Returns the project named. With no name, or `.`, returns the current folder's, made if `create` is set."""
        if slug and slug != ".":
            named = named_project(self.user, slug)
            if not named:
                raise CommandError(f"There is no project named {slug!r}. {self._known_projects(slug)}")
            return named
        place = self.place
        project = ensure_project(self.user, place) if create else find_project(self.user, place)
        if not project:
            raise CommandError(f"No session has been kept for {place.root} yet. {self._known_projects(place.root)}")
        return project

    def session(self, sid: str) -> Session:
        try:
            return Session.objects.find(self.user, sid)
        except Session.DoesNotExist as error:
            raise CommandError(error) from None

    def _known_projects(self, wanted: str) -> str:
        """Returns a sentence that names the user's projects: first those named like `wanted`, then the latest."""
        projects = Project.objects.visible_to(self.user).latest_first()
        slugs = list(projects.values_list("slug", flat=True))
        if not slugs:
            return "There is no project so far; `toldonce import` reads your history."
        similar = get_close_matches(os.path.basename(wanted), slugs)
        named = list(dict.fromkeys(similar + slugs))[:MAX_PROJECTS_NAMED]
        more = f" and {len(slugs) - len(named)} more (`toldonce projects`)" if len(slugs) > len(named) else ""
        return f"Your projects: {', '.join(named)}{more}."


@contextmanager
def user_errors_in_one_line() -> Iterator[None]:
    """Turns a UserError into a CommandError, which is printed as one line. Other exceptions keep their traceback."""
    try:
        yield
    except UserError as error:
        raise CommandError(error) from error


def add_database_flags(parser: CommandParser) -> None:
    parser.add_argument("--user", metavar="NAME", help="on a team's server, the user to act as")
    add_local_flag(parser)


def add_local_flag(parser: CommandParser) -> None:
    parser.add_argument("--local", action="store_true", help="use this machine's database, not the connected server's")


def open_database(local: bool) -> None:
    """Creates or migrates the database. On a laptop that sends to a team's server, refuses unless `local` is set."""
    if not local and (url := team_server()):
        raise CommandError(
            f"This machine is connected to {url}, and this command cannot be run from here. "
            "Use its dashboard, or run the command on that server. With --local it uses this machine's own database."
        )
    migrating.ensure_migrated()


def team_server() -> str:
    """Returns the address of the connected server, or an empty string if it uses this machine's database."""
    saved = local_state().connection()
    if saved.get("local", True):
        return ""
    if connection.vendor == "sqlite" and not os.path.exists(connection.settings_dict["NAME"]):
        return saved["url"]
    migrating.ensure_migrated()
    return "" if device_for(saved["token"]) else saved["url"]  # an operator may connect to their own server

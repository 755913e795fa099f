"""What Toldonce's commands have in common."""

import os
from argparse import SUPPRESS
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from rich.console import Console

from sessions_app.accounts.tokens import local_user
from sessions_app.installation import database
from sessions_app.models import Project, Session, User
from sessions_app.projects import ensure_project, find_project, local_place, named_project

_DJANGO_OPTIONS = {"version", "verbosity", "settings", "pythonpath", "traceback", "no_color", "force_color"}


class PlainCommand(BaseCommand):
    """Needs no database."""

    requires_system_checks: list[str] = []

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        for action in parser._actions:
            if action.dest in _DJANGO_OPTIONS:
                action.help = SUPPRESS
        return parser

    @property
    def console(self) -> Console:
        """Markup is off, since most of what is printed comes from transcripts."""
        return Console(file=self.stdout._out, markup=False, highlight=False, emoji=False, soft_wrap=True)  # type: ignore[arg-type]


class Command(PlainCommand):
    """Runs as one user, on a database that is created and migrated if need be."""

    user: User

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--user", metavar="NAME", help="on a team's server, the user to act as")
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        database.ensure_migrated()
        name = options.get("user")
        if not (user := User.objects.filter(username=name).first() if name else local_user()):
            raise CommandError(f"There is no user named {name!r}.")
        self.user = user
        return super().execute(*args, **options)

    def project(self, slug: str | None = None, create: bool = False) -> Project:
        """The project named, or else the current folder's."""
        if slug:
            if not (named := named_project(self.user, slug)):
                raise CommandError(f"There is no project named {slug!r}.")
            return named
        place = local_place(os.getcwd())
        if not (project := ensure_project(self.user, place) if create else find_project(self.user, place)):
            raise CommandError(f"No session has been kept for {place.root} yet. `toldonce import` reads them.")
        return project

    def session(self, sid: str) -> Session:
        try:
            return Session.objects.find(self.user, sid)
        except Session.DoesNotExist as error:
            raise CommandError(error) from None

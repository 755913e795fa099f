import os
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import connection

from sessions_app.accounts.tokens import local_user
from sessions_app.client import ignoring
from sessions_app.client.state import State
from sessions_app.client_state import local_state
from sessions_app.common import repository
from sessions_app.database import migrating
from sessions_app.management import base
from sessions_app.projects.ignored import copy_to_this_machine, listed_folders, stop_ignoring_projects_at


class Command(base.PlainCommand):
    help = "Keep a repository with its worktrees and clones, or everything below a folder, out of Toldonce."
    examples = ("ignore ~/work/secret", "ignore ~/work/secret --undo")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", nargs="?", type=Path, help="without one, list what is ignored")
        parser.add_argument("--undo", action="store_true", help="stop ignoring it")
        parser.add_argument("--json", action="store_true", help="print the list as JSON")

    def handle(self, path: Path | None, undo: bool, **options: Any) -> None:
        state = local_state()
        if path is None and undo:
            raise CommandError("Name the folder to stop ignoring. `toldonce ignore` lists them.")
        has_projects = _has_projects(state)
        if has_projects:
            migrating.ensure_migrated()
            copy_to_this_machine(local_user())
        if path is None:
            self._list(state, has_projects, options["json"])
            return
        folder = os.path.abspath(path.expanduser())
        if undo:
            is_listed = str(path) in ignoring.IgnoreList(state).names()  # a listed name may be a remote
            self._stop(state, str(path) if is_listed else folder, has_projects)
            return
        self._start(state, folder)
        if affected := has_projects and [str(one) for one in local_user().projects.all() if listed_folders(one)]:
            self.stdout.write(f"Projects with an ignored folder: {', '.join(affected)}.")

    def _list(self, state: State, has_projects: bool, as_json: bool) -> None:
        names = ignoring.IgnoreList(state).names()
        if has_projects:
            elsewhere = local_user().projects.filter(ignored=True).exclude(locations__address__in=names)
            names += [f"project {project}" for project in elsewhere]
        if as_json:
            self.print_json(names)
        else:
            self.stdout.write("\n".join(names) or "Nothing is ignored.")

    def _start(self, state: State, folder: str) -> None:
        if os.path.isfile(folder):
            raise CommandError(f"{folder} is a file. Name the repository's folder.")
        place = _resolve(folder)
        with ignoring.editing(state) as listed:
            entry = ignoring.Entry(listed.mapped_folder(os.path.realpath(folder), place) or place["main"])
            if entry.name == place["main"]:
                entry.learn(place)
            listed.add(entry)
        missing = "" if os.path.isdir(folder) else ", which does not exist now"
        self.stdout.write(
            f"Ignoring all in and below {entry.name}{missing}. `toldonce forget` removes what was already kept: "
            "with --project its sessions, and with --calls-in what other sessions did there."
        )
        for mapped in listed.mapped:
            if repository.is_within(mapped, entry.name) and not listed.covering(mapped, _resolve(mapped)):
                self.stdout.write(f"{mapped} is mapped to another project, and is kept unless you ignore it too.")

    def _stop(self, state: State, name: str, has_projects: bool) -> None:
        place = _resolve(name)
        with ignoring.editing(state) as listed:
            removed = listed.stop(name, place)
        if removed and has_projects:
            stop_ignoring_projects_at(removed)
        if removed:
            self.stdout.write(f"Took {removed[0]} off the list. Sessions made while it was ignored stay out.")
        else:
            self.stdout.write(f"{name} is not on the list, which `toldonce ignore` prints.")
        if removed and not state.connection().get("local", True):
            self.stdout.write("If its project is ignored on the team's server, stop that on the project's page.")
        if above := ignoring.IgnoreList(state).covering(name, place):
            raise CommandError(f"{name} stays ignored because all of {above[0].name} is.")


def _resolve(folder: str) -> repository.Repository:
    """Return a folder's repository. Symbolic links are followed, since the agents record real paths."""
    folder = os.path.realpath(folder) if os.path.isabs(folder) else folder
    place = repository.resolve(folder)
    if place["root"] == os.path.realpath(Path.home()) != folder:  # a home kept in git is not what was meant
        return repository.Repository(root=folder, main=folder, remote="", branch="")
    return place


def _has_projects(state: State) -> bool:
    """Return whether the projects' database is on this machine. A laptop that sends to a team's server has none."""
    exists = connection.vendor != "sqlite" or os.path.exists(connection.settings_dict["NAME"])
    return bool(state.connection().get("local", True)) and (exists or connection.connection is not None)

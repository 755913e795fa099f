"""Keeping projects' `ignored` flags and this machine's ignore list in step, so that they read as one list.

The list stops this machine from reading or sending. The flag makes the server refuse every machine's uploads.
"""

from sessions_app.accounts.tokens import local_user
from sessions_app.client import ignoring
from sessions_app.client.ignoring import Entry
from sessions_app.client_state import local_state
from sessions_app.common import repository
from sessions_app.common.errors import UserError
from sessions_app.models import Project, User


def set_ignored(project: Project, ignored: bool) -> None:
    """Start or stop ignoring a project, and no other. Raises UserError if a folder above it keeps it ignored."""
    state = local_state()
    folders = _local_folders(project)
    own, above = entries_for(project)
    if not ignored and above:
        raise UserError(
            f"{project} stays ignored because all of {above[0].name} is. Stop ignoring that on the Projects page."
        )
    if not ignored and own:
        ignoring.remove(state, [entry.name for entry in own])
    elif ignored and folders and project.owner == local_user():
        entry = Entry(own[0].name if own else folders[0], below=False, remotes=_remotes(project))
        entry.clones = list(project.clones.values_list("stamp", flat=True))
        entry.folders = [folder for folder in folders if folder != entry.name]
        for folder in folders:
            place = repository.resolve(folder)
            if place["root"] == folder and _still_holds(project, place):
                entry.learn(place)
        ignoring.add(state, entry)
    project.ignored = ignored
    project.save(update_fields=["ignored"])


def entries_for(project: Project) -> tuple[list[Entry], list[Entry]]:
    """Return the entries of this machine's list for the project itself, and those for its parent folders."""
    entries = ignoring.entries(local_state())
    if not entries or project.owner != local_user():
        return [], []
    folders = _local_folders(project)
    names = {*folders, *_remotes(project)}
    stamps = set(project.clones.values_list("stamp", flat=True))
    own = [entry for entry in entries if names & {entry.name, *entry.remotes} or stamps & {*entry.clones}]
    above = [
        entry
        for entry in entries
        if entry not in own and entry.below and any(repository.is_within(folder, entry.name) for folder in folders)
    ]
    return own, above


def listed_projects() -> list[Project]:
    """Return the local user's projects that this machine's list names, or whose folders it all covers."""
    projects = local_user().projects.select_related("owner") if local_state().ignored() else []
    return list(filter(_is_listed, projects))


def follow_list(listed_before: list[Project] | None = None) -> list[Project]:
    """Flag the projects that the list covers, and unflag those of `listed_before` that have left it.

    Return the projects that changed.
    """
    listed = listed_projects()
    changed = [project for project in listed if not project.ignored]
    changed += [project for project in listed_before or [] if project not in listed]
    for project in changed:
        if project in listed and entries_for(project)[0]:
            set_ignored(project, True)  # which adds its other remotes and clones to the entry
        else:
            Project.objects.filter(id=project.pk).update(ignored=project in listed)
    return changed


def ignored_elsewhere(user: User) -> list[Project]:
    """Return the user's ignored projects that are not on this machine's list."""
    return [project for project in user.projects.filter(ignored=True) if not any(entries_for(project))]


def _is_listed(project: Project) -> bool:
    own, above = entries_for(project)
    if own:
        return True
    if not above or project.locations.exclude(machine__in=("", local_state().machine())).exists():
        return False  # a parent folder here says nothing about the project's folders on other machines
    return all(any(repository.is_within(folder, entry.name) for entry in above) for folder in _local_folders(project))


def _still_holds(project: Project, place: repository.Repository) -> bool:
    """Return whether the repository that is now in one of the project's folders is still the project's."""
    stamp = repository.clone_stamp(place["main"])
    return place["remote"] in ("", *_remotes(project)) or project.clones.filter(stamp=stamp).exists()


def _local_folders(project: Project) -> list[str]:
    """Return the project's folders on this machine, oldest first, which puts the main worktree before the others."""
    rows = project.locations.filter(machine=local_state().machine()).order_by("id")
    return list(rows.values_list("address", flat=True))


def _remotes(project: Project) -> list[str]:
    return list(project.locations.remotes().values_list("address", flat=True))

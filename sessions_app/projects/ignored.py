"""Ignoring a project. `Project.ignored` is the decision, and each machine's ignore list gets a copy of it.

A folder that is listed on one machine is never copied to the server, so that a team's server learns nothing of it.
"""

from sessions_app.accounts.tokens import local_user
from sessions_app.client import ignoring
from sessions_app.client.ignoring import Entry, IgnoreList
from sessions_app.client.protocol import ProjectAddresses
from sessions_app.client_state import local_state
from sessions_app.common.errors import UserError
from sessions_app.common.repository import resolve
from sessions_app.models import Location, Project, User


def set_ignored(project: Project, ignored: bool) -> None:
    """Start or stop ignoring a project, and no other. Raises UserError if a folder above it keeps it ignored."""
    if not ignored:
        with ignoring.editing(local_state()) as listed:
            own = []
            for folder, entries in _entries_by_folder(project, listed).items():
                own += [entry for entry in entries if entry.matches_exactly(folder, resolve(folder))]
                if above := [entry.name for entry in entries if entry.below and entry not in own]:
                    raise UserError(f"{project} stays ignored because {above[0]} is. Stop ignoring that on Projects.")
            listed.remove(list(set(own)))
    project.ignored = ignored
    project.save(update_fields=["ignored"])
    copy_to_this_machine(project.owner)


def stop_ignoring_projects_at(addresses: list[str]) -> None:
    local_user().projects.filter(locations__address__in=addresses).update(ignored=False)
    copy_to_this_machine(local_user())


def listed_folders(project: Project) -> dict[str, str]:
    """Return the project's folders that this machine ignores, each with the name on the list that does so."""
    by_folder = _entries_by_folder(project, IgnoreList(local_state()))
    return {folder: entries[0].name for folder, entries in by_folder.items() if entries}


def is_ignored(project: Project) -> bool:
    """Return whether the project is ignored, or each of its folders is."""
    if project.ignored:
        return True
    listed = listed_folders(project)
    return bool(listed) and not project.locations.exclude(machine="").exclude(address__in=listed).exists()


def addresses_of_projects(owner: User, machine: str) -> list[ProjectAddresses]:
    """Return what a machine needs to recognise each project. The oldest folder, the main worktree, comes first."""
    remote_ids = set(Location.objects.remotes().filter(owner=owner).values_list("id", flat=True))
    found = []
    for project in owner.projects.prefetch_related("locations", "clones"):
        locations = sorted(project.locations.all(), key=lambda location: location.pk)
        addresses = ProjectAddresses(
            ignored=project.ignored,
            folders=[one.address for one in locations if one.machine == machine or one.mapped],
            mapped=[one.address for one in locations if one.mapped],
            remotes=[one.address for one in locations if one.pk in remote_ids],
            clones=sorted(clone.stamp for clone in project.clones.all()),
        )
        found.append(addresses)
    return found


def copy_to_this_machine(owner: User) -> None:
    if owner == local_user():
        ignoring.copy_projects(local_state(), addresses_of_projects(owner, local_state().machine()))


def _entries_by_folder(project: Project, listed: IgnoreList) -> dict[str, list[Entry]]:
    if not listed.entries or project.owner != local_user():
        return {}
    folders = project.locations.filter(machine=local_state().machine()).values_list("address", flat=True)
    return {folder: listed.covering(folder, resolve(folder)) for folder in folders}

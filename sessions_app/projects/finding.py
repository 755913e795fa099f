"""Which project a folder belongs to. A project is known by its remotes past and present, its clones and its folders."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import count
from typing import Any, NamedTuple

from django.db import transaction
from django.utils.text import slugify

from sessions_app.client.workplaces import workplace
from sessions_app.client_state import local_state
from sessions_app.common.repository import Repository, is_within, normalise_folder
from sessions_app.database.transaction_locks import lock_projects
from sessions_app.models import Clone, FormerSlug, Location, Project, User

_PATH_PART = re.compile(r"[^/\\]+")  # `code` and `shop` in /code/shop
_MAX_DEPTH = 30  # parent folders that are looked up


@dataclass(frozen=True)
class Place:
    """A folder and its repository, as the machine that has them resolved it."""

    cwd: str = ""
    root: str = ""
    main: str = ""
    remote: str = ""
    machine: str = ""
    name: str = ""  # a project named outright, by an agent that knows no folder
    clone: str = ""  # see `repository.clone_stamp`
    first_commit: str = ""
    cloned_from: str = ""  # a folder on the same machine

    @classmethod
    def of(cls, described: Mapping[str, Any]) -> "Place":
        """Return the place that a client has described. A folder in no repository is its own root."""
        given = {field.name: described[field.name] for field in fields(cls) if described.get(field.name)}
        root = given.get("root", given.get("cwd", ""))
        return cls(**{"root": root, "main": root} | given)

    @property
    def repository(self) -> Repository:
        return Repository(root=self.root, main=self.main, remote=self.remote, branch="")


def local_place(cwd: str) -> Place:
    """Return the place of a folder on this machine. It reads the disk, so never pass a folder from a request."""
    return Place.of(workplace(local_state(), cwd))


def named_project(user: User, name: str) -> Project | None:
    """Return the visible project with this slug or former slug, else the user's own project with this name."""
    visible = Project.objects.visible_to(user)
    return (
        visible.filter(slug=name).first()
        or visible.filter(former_slugs__slug=name).first()
        or visible.filter(owner=user, name=name).first()
    )


def find_project(owner: User, place: Place) -> Project | None:
    return _PlaceLookup(owner, place).project()


def mapped_subfolder(owner: User, place: Place) -> str:
    """Return the folder inside the place's repository that a person mapped to the place's project, or "" if none."""
    inside = set(folders_up_to(place.cwd)) - set(folders_up_to(place.root or place.cwd))
    mappings = Location.objects.filter(owner=owner, mapped=True, address__in=inside)
    return max(mappings.values_list("address", flat=True), key=len, default="")


def project_for_folder(owner: User, cwd: str) -> Project | None:
    """Return the project of `cwd`, or of its nearest known parent, on any of the owner's machines."""
    rows = Location.objects.filter(owner=owner, address__in=folders_up_to(cwd)).select_related("project")
    nearest = max(rows, key=lambda row: (len(row.address), row.mapped, row.pk), default=None)
    return nearest.project if nearest else None


def ensure_project(owner: User, place: Place) -> Project:
    """Return the place's project, creating it if need be, and store the place's folders, remote and clone for it."""
    known = _PlaceLookup(owner, place)
    project = known.project()
    if project and not any(known.new_facts(project)):
        return project
    with transaction.atomic():
        lock_projects()
        known = _PlaceLookup(owner, place)  # another process may have stored it before the lock was taken
        path = place.name or place.remote or place.main or place.cwd
        project = known.project() or create_project(owner, path, place.name)
        new = known.new_facts(project)
        for machine, address in new.locations:
            Location.objects.update_or_create(
                owner=owner, machine=machine, address=address, defaults={"project": project}
            )
        if new.clone:
            values = {"project": project, "folder": address_of(place.main)}
            if place.first_commit:
                values["first_commit"] = place.first_commit
            Clone.objects.update_or_create(owner=owner, stamp=place.clone, defaults=values)
        if new.remote:
            project.remote = place.remote
            project.save(update_fields=["remote"])
    return project


def create_project(owner: User, path: str, name: str = "") -> Project:
    """Create a project named for the last part of `path`, which is a remote or a folder."""
    parts = _PATH_PART.findall(path) or ["unknown"]
    return Project.objects.create(owner=owner, slug=_free_slug(parts, owner), name=(name or parts[-1])[:100])


def rename_project(project: Project, folder: str) -> None:
    """Name a project for `folder`. Links with its old slug still lead to it."""
    parts = _PATH_PART.findall(folder)
    FormerSlug.objects.create(project=project, slug=project.slug)
    project.slug = _free_slug(parts, project.owner)
    project.name = parts[-1][:100]
    project.save(update_fields=["slug", "name"])


def address_of(folder: str) -> str:
    """Return a folder as `Location.address` spells it. A Windows path is in lower case, since Windows ignores case."""
    return normalise_folder(folder).lower() if folder[1:2] == ":" else normalise_folder(folder)


def folders_up_to(folder: str) -> list[str]:
    """Return the addresses of `folder` and of its parents, outermost first."""
    address = address_of(folder)
    return [address[: match.end()] for match in _PATH_PART.finditer(address)][-_MAX_DEPTH:]


def last_part(address: str) -> str:
    """Return the name of a folder, or of a remote's repository, in lower case."""
    return address.replace("\\", "/").rpartition("/")[2].lower()


class _NewFacts(NamedTuple):
    """What a place shows that is not yet stored for its project."""

    locations: list[tuple[str, str]]  # machine and address
    clone: bool = False  # the clone is new, or has moved, or its first commit has become known
    remote: bool = False  # the place's remote is to become the project's


class _PlaceLookup:
    """The stored locations and clone that bear on one place."""

    def __init__(self, owner: User, place: Place) -> None:
        self.owner = owner
        self.place = place
        folders = (address_of(folder) for folder in (place.main, place.root or place.cwd) if folder)
        self.folders = [(place.machine, folder) for folder in dict.fromkeys(folders)]
        if not self.folders and not place.remote:
            self.folders = [("", place.name or "unknown")]
        self.addresses = {address for _, address in self.folders}
        wanted = {place.remote, place.cloned_from, *folders_up_to(place.cwd), *self.addresses} - {""}
        rows = Location.objects.filter(owner=owner, address__in=wanted).select_related("project")
        self.locations = {(row.machine, row.address): row for row in rows}
        clones = Clone.objects.filter(owner=owner, stamp=place.clone).select_related("project")
        self.clone = clones.first() if place.clone else None

    def project(self) -> Project | None:
        """Return the place's project, trying the most reliable evidence first."""
        place = self.place
        named = named_project(self.owner, place.name) if place.name else None
        if named and named.owner_id == self.owner.pk:
            return named
        in_folders = filter(None, (self._at(*folder) for folder in self.folders))
        return (
            self._mapped()
            or (self.clone.project if self.clone else None)
            or self._at("", place.remote)
            or next(filter(self._folder_still_holds, in_folders), None)
            or self._at(place.machine, place.cloned_from)
            or self._forked_from()
        )

    def new_facts(self, project: Project) -> _NewFacts:
        place = self.place
        if self._mapped():  # it may be one subfolder of a repository whose rest belongs elsewhere
            return _NewFacts([])
        locations = [folder for folder in self.folders if self._at(*folder) != project]
        remote_is_unknown = bool(place.remote) and not self._at("", place.remote)
        if remote_is_unknown:
            locations.append(("", place.remote))
        # A known clone that changes its remote changes the project's. A fork cloned beside it does not.
        seen_here = bool(self.clone) or any(self._at(*folder) == project for folder in self.folders)
        takes_remote = (seen_here and remote_is_unknown) or bool(place.remote and not project.remote)
        return _NewFacts(locations, clone=self._clone_has_changed(), remote=takes_remote)

    def _clone_has_changed(self) -> bool:
        place = self.place
        if not self.clone:
            return bool(place.clone)
        has_moved = self.clone.folder != address_of(place.main)
        return has_moved or place.first_commit not in ("", self.clone.first_commit)

    def _at(self, machine: str, address: str) -> Project | None:
        location = self.locations.get((machine, address))
        return location.project if location else None

    def _mapped(self) -> Project | None:
        """Return the project that a person mapped the place to.

        A mapping holds for its folder's subfolders and worktrees, but not for other projects inside the folder.
        """
        place = self.place
        is_own_project = place.clone or place.remote or any(self._at(*folder) for folder in self.folders)
        mappings = [
            row
            for row in self.locations.values()
            if row.mapped and row.address != place.cloned_from
            if row.address in self.addresses or not is_own_project or is_within(row.address, address_of(place.root))
        ]
        return max(mappings, key=lambda row: (len(row.address), row.pk)).project if mappings else None

    def _folder_still_holds(self, project: Project) -> bool:
        """Return whether the folder still holds `project`, rather than another repository that was cloned into it."""
        place = self.place
        if place.first_commit:
            commits = set(project.clones.values_list("first_commit", flat=True)) - {""}
            if commits:
                return place.first_commit in commits
        return not (place.remote and project.remote) or last_part(place.remote) == last_part(project.remote)

    def _forked_from(self) -> Project | None:
        """Return the project with the same first commit and the same repository name.

        A first commit alone is not enough: all repositories made from one template share it.
        """
        place = self.place
        if not (place.first_commit and place.remote):
            return None
        related = Project.objects.filter(owner=self.owner, clones__first_commit=place.first_commit)
        return next((one for one in related if last_part(one.remote) == last_part(place.remote)), None)


def _free_slug(parts: list[str], owner: User) -> str:
    return next(slug for slug in _slugs(parts, owner) if not _is_taken(slug))


def _is_taken(slug: str) -> bool:
    return Project.objects.filter(slug=slug).exists() or FormerSlug.objects.filter(slug=slug).exists()


def _slugs(parts: list[str], owner: User) -> Iterator[str]:
    """Yield slugs to try for `/theirs/api`: `api`, `theirs-api`, `api-USERNAME`, `api-2`, and so on."""
    endings = (" ".join(parts[-length:]).replace(".", " ") for length in range(1, 6))
    name, *longer = (slugify(ending, allow_unicode=True)[-90:] for ending in endings)
    name = name or "project"
    yield name
    yield from filter(None, longer)
    yield f"{name}-{slugify(owner.username)[:20]}"
    yield from (f"{name}-{number}" for number in count(2))

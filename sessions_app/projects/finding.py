"""Which project a folder belongs to. A project is known by its remotes past and present, its clones and its folders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from django.db import transaction
from django.utils.text import slugify

from sessions_app.client.identity import identify
from sessions_app.client_state import local_state
from sessions_app.common.repository import is_within, normalise_folder
from sessions_app.ingest.transaction_locks import lock_projects
from sessions_app.models import Clone, FormerSlug, Location, Project, User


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


def local_place(cwd: str) -> Place:
    """Only for folders that this machine's own user or transcripts name, never for one from a request."""
    found = identify(state := local_state(), cwd)
    del found["branch"]
    return Place(cwd, machine=state.machine(), **found)


def named_project(user: User, name: str) -> Project | None:
    """By slug, or by the slug of a project merged into it; else the user's own of that name."""
    visible = Project.objects.visible_to(user)
    return (
        visible.filter(slug=name).first()
        or visible.filter(former_slugs__slug=name).first()
        or visible.filter(owner=user, name=name).first()
    )


def find_project(owner: User, place: Place) -> Project | None:
    return _Known(owner, place).project()


def project_for_folder(owner: User, cwd: str) -> Project | None:
    """The project of a folder seen before, on any of the owner's machines, or of the nearest one above it."""
    rows = Location.objects.filter(owner=owner, address__in=folders_up_to(cwd)).select_related("project")
    nearest = max(rows, key=lambda row: (len(row.address), row.mapped, row.pk), default=None)
    return nearest.project if nearest else None


def ensure_project(owner: User, place: Place) -> Project:
    """The place's project, made if need be, and from now on known by all that the place says."""
    known = _Known(owner, place)
    if (project := known.project()) and not any(known.news(project)):
        return project
    with transaction.atomic():
        lock_projects()
        known = _Known(owner, place)
        project = known.project() or create_project(
            owner, place.name or place.remote or place.main or place.cwd, place.name
        )
        locations, clone_is_new, remote_is_new = known.news(project)
        for machine, address in locations:
            Location.objects.update_or_create(
                owner=owner, machine=machine, address=address, defaults={"project": project}
            )
        if clone_is_new:
            facts = {"project": project, "folder": address_of(place.main)}
            facts |= {"first_commit": place.first_commit} if place.first_commit else {}
            Clone.objects.update_or_create(owner=owner, stamp=place.clone, defaults=facts)
        if remote_is_new:
            project.remote = place.remote
            project.save(update_fields=["remote"])
    return project


def create_project(owner: User, path: str, name: str = "") -> Project:
    """A project named for the last part of `path`, which is a remote or a folder."""
    parts = re.findall(r"[^/\\]+", path) or ["unknown"]
    taken = (Project.objects.all(), FormerSlug.objects.all())
    slug = next(slug for slug in _slugs(parts, owner) if not any(rows.filter(slug=slug).exists() for rows in taken))
    return Project.objects.create(owner=owner, slug=slug, name=(name or parts[-1])[:100])


def address_of(folder: str) -> str:
    """A folder as a Location spells it. Windows does not tell capitals from small letters."""
    return normalise_folder(folder).lower() if folder[1:2] == ":" else normalise_folder(folder)


def folders_up_to(folder: str) -> list[str]:
    """The addresses of `folder` and of those above it, outermost first."""
    address = address_of(folder)
    return [address[: match.end()] for match in re.finditer(r"[^/\\]+", address)][-30:]


def last_part(address: str) -> str:
    """The name of a folder or of a remote's repository, in small letters."""
    return address.replace("\\", "/").rpartition("/")[2].lower()


class _Known:
    """What is stored about one place."""

    def __init__(self, owner: User, place: Place) -> None:
        self.owner, self.place = owner, place
        folders = (address_of(folder) for folder in (place.main, place.root or place.cwd) if folder)
        self.folders = [(place.machine, folder) for folder in dict.fromkeys(folders)]
        if not self.folders and not place.remote:
            self.folders = [("", place.name or "unknown")]
        addresses = {place.remote, place.cloned_from, *folders_up_to(place.cwd), *(one for _, one in self.folders)}
        rows = Location.objects.filter(owner=owner, address__in=addresses - {""}).select_related("project")
        self.rows = {(row.machine, row.address): row for row in rows}
        clones = Clone.objects.filter(owner=owner, stamp=place.clone).select_related("project")
        self.clone = clones.first() if place.clone else None

    def project(self) -> Project | None:
        """The project that the most telling evidence points to."""
        place = self.place
        if place.name and (named := named_project(self.owner, place.name)) and named.owner_id == self.owner.pk:
            return named
        in_folders = filter(None, (self._at(*folder) for folder in self.folders))
        return (
            self._mapped()
            or (self.clone.project if self.clone else None)
            or self._at("", place.remote)
            or next(filter(self._may_be, in_folders), None)
            or self._at(place.machine, place.cloned_from)
            or self._forked_from()
        )

    def news(self, project: Project) -> tuple[list[tuple[str, str]], bool, bool]:
        """What `project` is not yet known by: locations, whether the clone, and whether the remote is a new one."""
        place, clone = self.place, self.clone
        if self._mapped():  # it may be one subfolder of a repository whose rest belongs elsewhere
            return [], False, False
        locations = [folder for folder in self.folders if self._at(*folder) != project]
        if place.remote and not self._at("", place.remote):
            locations.append(("", place.remote))
        clone_is_new = not clone or clone.folder != address_of(place.main)
        clone_is_new |= bool(clone and place.first_commit and clone.first_commit != place.first_commit)
        # A clone that changed its remote moves the project along. A fork beside it does not.
        seen_here = bool(clone) or any(self._at(*folder) == project for folder in self.folders)
        changed = seen_here and ("", place.remote) in locations
        return locations, bool(place.clone) and clone_is_new, bool(place.remote) and (changed or not project.remote)

    def _at(self, machine: str, address: str) -> Project | None:
        return row.project if (row := self.rows.get((machine, address))) else None

    def _mapped(self) -> Project | None:
        """A mapping holds for its folder's subfolders and worktrees, but not for other projects inside it."""
        place, own = self.place, {address for _, address in self.folders}
        stands_alone = place.clone or place.remote or any(self._at(*folder) for folder in self.folders)
        rows = [
            row
            for row in self.rows.values()
            if row.mapped and row.address != place.cloned_from
            if row.address in own or not stands_alone or is_within(row.address, address_of(place.root))
        ]
        return max(rows, key=lambda row: (len(row.address), row.pk)).project if rows else None

    def _may_be(self, project: Project) -> bool:
        """Whether the folder still holds `project`, rather than another repository that was cloned into it."""
        place = self.place
        commits = set(project.clones.values_list("first_commit", flat=True)) - {""} if place.first_commit else set()
        if commits:
            return place.first_commit in commits
        return not (place.remote and project.remote) or last_part(place.remote) == last_part(project.remote)

    def _forked_from(self) -> Project | None:
        """A first commit alone is not enough: all that was started from one template shares it."""
        place = self.place
        if not (place.first_commit and place.remote):
            return None
        related = Project.objects.filter(owner=self.owner, clones__first_commit=place.first_commit)
        return next((one for one in related if last_part(one.remote) == last_part(place.remote)), None)


def _slugs(parts: list[str], owner: User) -> Iterator[str]:
    """`api`, then `theirs-api`, and so on up the path."""
    name, *longer = (slugify(" ".join(parts[-n:]).replace(".", " "), allow_unicode=True)[-90:] for n in range(1, 6))
    name = name or "project"
    yield name
    yield from filter(None, longer)
    yield f"{name}-{slugify(owner.username)[:20]}"
    yield from (f"{name}-{number}" for number in count(2))

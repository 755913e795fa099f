"""Which project a folder belongs to, and mapping, merging, ignoring and sharing projects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.text import slugify

from sessions_app.client import repository
from sessions_app.ingest.locks import lock_projects
from sessions_app.installation.client_state import local_state
from sessions_app.models import Location, Membership, Project, Session, User, shared_with


@dataclass(frozen=True)
class Place:
    """A folder and its repository, as the machine that has them resolved it."""

    cwd: str = ""
    root: str = ""
    main: str = ""
    remote: str = ""
    machine: str = ""
    name: str = ""  # a project named outright, by an agent that knows no folder


def local_place(cwd: str) -> Place:
    """Only for folders that this machine's own user or transcripts name, never for one from a request."""
    found = repository.resolve(cwd)
    return Place(cwd, found["root"], found["main"], found["remote"], local_state().machine())


def named_project(user: User, name: str) -> Project | None:
    """By slug; else the user's own of that name, whose slug may have had to differ."""
    visible = Project.objects.visible_to(user)
    return visible.filter(slug=name).first() or visible.filter(owner=user, name=name).first()


def find_project(owner: User, place: Place) -> Project | None:
    return _choose(owner, place, _known(owner, place))


def project_for_folder(owner: User, cwd: str) -> Project | None:
    """The project of a folder seen before, on any of the owner's machines, or of the nearest one above it."""
    folders = [cwd[: match.end()] for match in re.finditer(r"[^/\\]+", cwd)][-30:]
    rows = Location.objects.filter(owner=owner, address__in=folders).select_related("project")
    nearest = max(rows, key=lambda row: (len(row.address), row.pk), default=None)
    return nearest.project if nearest else None


def ensure_project(owner: User, place: Place) -> Project:
    known = _known(owner, place)
    if (project := _choose(owner, place, known)) and all(known.get(where) == project for where in _locations(place)):
        return project
    with transaction.atomic():
        lock_projects()
        project = find_project(owner, place)
        if project is None:
            parts = re.findall(r"[^/\\]+", place.name or place.remote or place.main or place.cwd) or ["unknown"]
            slug = next(slug for slug in _slugs(parts, owner) if not Project.objects.filter(slug=slug).exists())
            project = Project.objects.create(owner=owner, slug=slug, name=(place.name or parts[-1])[:100])
        if place.remote and not project.remote:
            project.remote = place.remote
            project.save(update_fields=["remote"])
        for machine, address in _locations(place):
            Location.objects.update_or_create(
                owner=owner, machine=machine, address=address, defaults={"project": project}
            )
    return project


def with_shared(project: Project) -> QuerySet[Project]:
    """`project`, and those of the same remote that others share with its owner."""
    same = Q(id=project.pk)
    if project.remote:
        same |= Q(remote=project.remote, id__in=shared_with(project.owner_id))
    return Project.objects.filter(same)


def is_offered(user: User, remote: str) -> bool:
    """Whether another user shares a project of this remote with `user`."""
    return bool(remote) and Project.objects.filter(remote=remote, id__in=shared_with(user)).exists()


def map_folder(project: Project, folder: str) -> int:
    """Give `folder`, and the sessions begun in or below it, to `project`. Returns how many moved."""
    folder = folder.rstrip("/\\")
    if not folder:
        raise ValueError("Name a folder below the root.")
    with transaction.atomic():
        known = Location.objects.filter(_within("address", folder), owner=project.owner_id)
        known.update(project=project)
        machines = {local_state().machine(), *project.locations.values_list("machine", flat=True)}
        for machine in machines - {""}:
            Location.objects.get_or_create(project=project, owner=project.owner, machine=machine, address=folder)
        moved = Session.objects.filter(_within("cwd", folder), owner=project.owner_id).exclude(project=project)
        return moved.update(project=project, changed=True)


def absorb(target: Project, other: Project) -> None:
    """Move `other`'s sessions and locations to `target` and delete it."""
    if other.owner_id != target.owner_id or other == target:
        raise ValueError("Only two different projects of the same owner can be merged.")
    with transaction.atomic():
        other.sessions.update(project=target, changed=True)
        other.locations.update(project=target)
        Project.objects.filter(id=target.pk, remote="").update(remote=other.remote)
        other.delete()


def set_ignored(project: Project, ignored: bool) -> None:
    """The server refuses an ignored project's uploads, and this machine's client stops sending them."""
    project.ignored = ignored
    project.save(update_fields=["ignored"])
    machine = local_state().machine()
    addresses = set(project.locations.values_list("address", flat=True).filter(machine__in=(machine, "")))
    if project.locations.filter(machine=machine).exists():
        set_ignored_here(addresses, ignored)


def set_ignored_here(addresses: set[str], ignored: bool) -> None:
    state = local_state()
    entries = {*state.ignored(), *addresses} if ignored else set(state.ignored()) - addresses
    state.save_text("ignored", "".join(f"{entry}\n" for entry in sorted(entries - {""})))


def invite(project: Project, username: str) -> Membership:
    user = User.objects.filter(username=username, is_active=True).exclude(id=project.owner_id).first()
    if user is None:
        raise ValueError(f"There is no other user named {username!r}.")
    return Membership.objects.get_or_create(project=project, user=user)[0]


def _known(owner: User, place: Place) -> dict[tuple[str, str], Project]:
    rows = Location.objects.filter(owner=owner, address__in=[address for _, address in _locations(place)])
    return {(row.machine, row.address): row.project for row in rows.select_related("project")}


def _choose(owner: User, place: Place, known: dict[tuple[str, str], Project]) -> Project | None:
    if place.name and (named := named_project(owner, place.name)) and named.owner_id == owner.pk:
        return named
    for machine, address in _locations(place):
        project = known.get((machine, address))
        # A folder keeps its project when it gains a remote, but not when another repository is cloned into it.
        if project and not (address != place.remote and place.remote and project.remote):
            return project
    return None


def _within(field: str, folder: str) -> Q:
    return Q(**{field: folder}) | Q(**{f"{field}__regex": "^" + re.escape(folder) + r"[/\\]"})


def _locations(place: Place) -> list[tuple[str, str]]:
    """Machine and address, most telling first."""
    folders = [(place.machine, folder) for folder in (place.main, place.root or place.cwd) if folder]
    remote = [("", place.remote)] if place.remote else []
    return list(dict.fromkeys(remote + folders)) or [("", place.name or "unknown")]


def _slugs(parts: list[str], owner: User) -> Iterator[str]:
    """`api`, then `theirs-api`, and so on up the path."""
    name, *longer = (slugify(" ".join(parts[-n:]).replace(".", " "), allow_unicode=True)[-90:] for n in range(1, 6))
    name = name or "project"
    yield name
    yield from filter(None, longer)
    yield f"{name}-{slugify(owner.username)[:20]}"
    yield from (f"{name}-{number}" for number in count(2))

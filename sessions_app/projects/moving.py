"""Moving sessions and locations between projects. `learning.upkeep.merging` moves what was learned along with them."""

from dataclasses import dataclass

from django.db import transaction

from sessions_app.client_state import local_state
from sessions_app.common.errors import UserError
from sessions_app.common.repository import is_within
from sessions_app.database.transaction_locks import lock_history
from sessions_app.models import FormerSlug, Location, Membership, Project, Session
from sessions_app.projects.finding import Place, address_of, ensure_project, local_place
from sessions_app.projects.ignored import copy_to_this_machine


@dataclass
class Move:
    """What mapping a folder would take from one project."""

    source: Project
    sessions: list[int]
    folders: list[str]  # the source's folders at or below the mapped one
    whole: bool  # nothing of the source would be left, so it is merged
    nested: bool  # the source lies inside the mapped folder, and moves only if the person says so
    size: int  # how many of the sessions the lists show, which leave out the empty ones


def plan_mapping(project: Project, folder: str) -> list[Move]:
    """Return what mapping `folder` to `project` would take from each other project."""
    top = address_of(folder).rstrip("/")
    if not top:
        raise UserError("Name a folder below the root.")
    moves = []
    for source in project.owner.projects.exclude(id=project.pk).prefetch_related("locations", "clones"):
        folders = [row.address for row in source.locations.all()]
        inside = sorted({one for one in folders if is_within(address_of(one), top)})
        around = [address_of(one) for one in folders if is_within(top, address_of(one))]
        if not inside and not around:
            continue
        begun_in = dict(source.sessions.values_list("id", "cwd"))
        sessions = [pk for pk, cwd in begun_in.items() if is_within(address_of(cwd), top)]
        if clones := source.clones.all():
            whole = all(is_within(clone.folder, top) for clone in clones)
        else:
            whole = len(sessions) == len(begun_in) and set(around) <= {top}
        if sessions or inside:
            moved = list(begun_in) if whole else sessions
            size = len(set(source.sessions.with_content().values_list("id", flat=True)).intersection(moved))
            moves.append(Move(source, moved, inside, whole, nested=not around, size=size))
    return sorted(moves, key=lambda move: move.nested)


def map_folder(project: Project, folder: str, moves: list[Move]) -> None:
    """Give `project` the folder, and the sessions and folders of `moves`. A mapping outranks whatever git says."""
    machine = local_state().machine()
    with transaction.atomic():
        lock_history(project.owner)
        for address in {address_of(folder), *(one for move in moves for one in move.folders)}:
            known = Location.objects.filter(owner=project.owner_id, address=address)
            if not known.update(project=project, mapped=True):
                project.locations.create(owner=project.owner, machine=machine, address=address, mapped=True)
        for move in moves:
            Session.objects.filter(id__in=move.sessions).update(project=project, changed=True)
            project.kept_apart.add(move.source)  # they share a folder, which must not be a reason to offer a merge


def unmap_folder(mapping: Location) -> list[Session]:
    """Remove a mapping, and give the sessions begun in its folder the projects that they have without it.

    Return the sessions that moved.
    """
    owner = mapping.owner
    moved = []
    with transaction.atomic():
        lock_history(owner)
        Location.objects.filter(owner=owner, address=mapping.address).delete()
        mapping.project.clones.filter(folder=mapping.address).delete()
        for session in mapping.project.sessions.all():
            if is_within(address_of(session.cwd), mapping.address):
                is_here = session.machine == local_state().machine()
                stored = Place(session.cwd, session.root, session.root, machine=session.machine)
                session.project = ensure_project(owner, local_place(session.cwd) if is_here else stored)
                if session.project != mapping.project:
                    Session.objects.filter(id=session.pk).update(project=session.project, changed=True)
                    moved.append(session)
    return moved


def absorb(target: Project, other: Project, keep_members: bool = False) -> None:
    """Give `target` the sessions, locations, clones and slug of `other`, and delete `other`.

    If either was ignored, the result is. With `keep_members`, the members of `other` become members of `target`.
    """
    if other.owner_id != target.owner_id or other == target:
        raise UserError("Only two different projects of the same owner can be merged.")
    with transaction.atomic():
        lock_history(target.owner)
        other.sessions.update(project=target, changed=True)
        for rows in (other.locations, other.clones, other.former_slugs):
            rows.update(project=target)
        target.kept_apart.add(*other.kept_apart.exclude(id=target.pk))
        if keep_members:
            for member in other.memberships.all():
                accepted = {"accepted": True} if member.accepted else {}  # never take back an acceptance
                Membership.objects.update_or_create(project=target, user=member.user, defaults=accepted)
        target.remote = target.remote or other.remote
        target.ignored = target.ignored or other.ignored
        target.save(update_fields=["remote", "ignored"])
        FormerSlug.objects.create(project=target, slug=other.slug)
        Project.objects.filter(id=other.pk).delete()
    copy_to_this_machine(target.owner)

"""Mapping folders, merging projects and joining strays, with the memories that must move along."""

import os
from collections.abc import Collection

from django.db import transaction

from learning.jobs import queue
from learning.jobs.stages import STAGES
from learning.models.memories import Memory
from learning.models.serving import TypedWords
from sessions_app.client_state import local_state
from sessions_app.common.errors import UserError
from sessions_app.models import Project, Session, User
from sessions_app.projects import matching, moving
from sessions_app.projects.finding import create_project, ensure_project, find_project, local_place
from sessions_app.projects.ignoring import follow_list
from sessions_app.projects.sightings import read_sightings


@transaction.atomic
def merge_projects(target: Project, other: Project, keep_members: bool = False) -> None:
    other.memories.update(project=target)
    Memory.objects.filter(drafted_in=other).update(drafted_in=target)
    TypedWords.objects.filter(project=other).update(project=target)
    moving.absorb(target, other, keep_members)
    relearn(target)


@transaction.atomic
def map_folder(project: Project, folder: str, nested: Collection[str] = ()) -> list[moving.Move]:
    """Give a folder and its sessions to `project`, and return what moved. A project that this empties is merged.

    Of the projects inside the folder, only those whose slugs are in `nested` move.
    """
    moves = [move for move in moving.plan_mapping(project, folder) if not move.nested or move.source.slug in nested]
    if shared := next((move.source for move in moves if move.whole and move.source.memberships.exists()), None):
        raise UserError(f"That is all of {shared}, which is shared. Merge it instead, and say who keeps access.")
    moving.map_folder(project, folder, moves)
    for move in moves:
        if move.whole:
            merge_projects(project, move.source)
        else:
            relearn(move.source)
    return moves


@transaction.atomic
def separate_folder(project: Project, folder: str) -> Project:
    """Make one of a project's folders a project of its own."""
    separate = create_project(project.owner, folder)
    separate.kept_apart.add(project)
    if any(move.whole for move in map_folder(separate, folder)):
        raise UserError(f"{folder} is all of {project}, so there is nothing to separate it from.")
    return separate


def join_strays(owner: User) -> int:
    """Merge the projects that are surely parts of others, and return how many there were."""
    read_sightings(Session.objects.filter(project__in=matching.strays(owner)))
    joined = 0
    while sure := [match for match in matching.find_matches(owner) if match.sure]:
        changed: set[int] = set()
        for match in sure:  # a merge changes the evidence, so each project takes part in one a round
            if changed.isdisjoint(pair := {match.project.pk, match.home.pk}):
                changed |= pair
                with transaction.atomic():
                    if len(owner.projects.select_for_update(no_key=True).filter(id__in=pair)) == 2:
                        merge_projects(match.home, match.project)
                        joined += 1
    matching.claim_remotes(owner)
    return joined


def tidy_projects(owner: User) -> int:
    """Bring the owner's projects in line with this machine's disk and ignore list, then join the strays."""
    folders = owner.projects.filter(clones=None, locations__machine=local_state().machine())
    for pk, folder in folders.values_list("id", "locations__address"):
        if os.path.exists(os.path.join(folder, ".git")):  # kept before clones were recorded
            place = local_place(folder)
            if (project := find_project(owner, place)) and project.pk == pk:
                ensure_project(owner, place)
    follow_list()
    return join_strays(owner)


def relearn(project: Project) -> None:
    """Have what was learned from a project as a whole learned again, after it gained or lost sessions."""
    for stage in STAGES.values():
        if stage.per_project and stage.lane != "llm":
            stage.reset(project)
            queue.request(stage.name, [project], now=True)

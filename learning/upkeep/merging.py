"""Mapping folders and merging projects, with the memories that must move along."""

import os
from collections.abc import Collection
from contextlib import suppress

from django.db import transaction

from learning.jobs import queue
from learning.jobs.stages import reset_stages
from learning.memories import curation
from learning.memories.audit.file_rules import merge_files
from learning.models.memories import Memory
from learning.models.serving import RepeatNote, TypedWords
from sessions_app.client_state import local_state
from sessions_app.common.errors import UserError
from sessions_app.models import Location, Project, Session, User
from sessions_app.projects import matching, moving
from sessions_app.projects.finding import create_project, ensure_project, find_project, local_place
from sessions_app.projects.git_evidence import store_git_evidence
from sessions_app.projects.ignored import copy_to_this_machine


@transaction.atomic
def merge_projects(target: Project, other: Project, keep_members: bool = False) -> None:
    _merge_same_rules(target, other)
    merge_files(target, other)
    other.memories.update(project=target)
    Memory.objects.filter(drafted_in=other).update(drafted_in=target)
    for records in (RepeatNote, TypedWords):
        records.objects.filter(project=other).update(project=target)
    moving.absorb(target, other, keep_members)
    relearn(target)


@transaction.atomic
def map_folder(project: Project, folder: str, nested: Collection[str] = ()) -> list[moving.Move]:
    """Give a folder and its sessions to `project`, and return what moved. A project that this empties is merged.

    Of the projects inside the folder, only those whose slugs are in `nested` move.
    """
    moves = [move for move in moving.plan_mapping(project, folder) if not move.nested or move.source.slug in nested]
    for move in moves:
        if move.whole and move.source.memberships.exists():
            raise UserError(
                f"That is all of {move.source}, which is shared. Merge it instead, and say who keeps access."
            )
    moving.map_folder(project, folder, moves)
    for move in moves:
        if move.whole:
            merge_projects(project, move.source)
        else:
            relearn(move.source)
    relearn(project)
    copy_to_this_machine(project.owner)
    return moves


@transaction.atomic
def unmap_folder(mapping: Location) -> int:
    """Remove a mapping, and return how many sessions went back to other projects."""
    moved = moving.unmap_folder(mapping)
    for project in {mapping.project, *(session.project for session in moved)}:
        relearn(project)
    copy_to_this_machine(mapping.owner)
    return len(moved)


@transaction.atomic
def separate_folder(project: Project, folder: str) -> Project:
    """Make one of a project's folders a project of its own."""
    separate = create_project(project.owner, folder)
    separate.kept_apart.add(project)
    if any(move.whole for move in map_folder(separate, folder)):
        raise UserError(f"{folder} is all of {project}, so there is nothing to separate it from.")
    return separate


def join_unidentified(owner: User) -> int:
    """Merge each unidentified project that is surely part of another into it, and return how many were merged."""
    store_git_evidence(Session.objects.filter(project__in=matching.unidentified_projects(owner)))
    joined = 0
    while sure_matches := [match for match in matching.find_matches(owner) if match.sure]:
        changed: set[int] = set()
        for match in sure_matches:
            pair = {match.project.pk, match.target.pk}
            if pair & changed:  # a merge changes the evidence, so this match waits for the next round
                continue
            changed |= pair
            with transaction.atomic():
                both_exist = len(owner.projects.select_for_update(no_key=True).filter(id__in=pair)) == 2
                if both_exist:
                    merge_projects(match.target, match.project)
                    joined += 1
    matching.claim_remotes(owner)
    matching.name_for_repositories(owner)
    return joined


def tidy_projects(owner: User) -> int:
    """Update the owner's projects from this machine's disk, then call `join_unidentified`."""
    _record_clones_on_disk(owner)
    return join_unidentified(owner)


def _merge_same_rules(target: Project, other: Project) -> None:
    """Make one rule of each pair that the two projects word alike, so that the briefing says it once."""
    by_words = {_words(rule): rule for rule in target.memories.filter(status=Memory.Status.ACTIVE)}
    for rule in other.memories.filter(status=Memory.Status.ACTIVE):
        if same := by_words.get(_words(rule)):
            rule.project = target
            rule.save(update_fields=["project"])
            with suppress(UserError):  # their guards cannot be one, so both stay
                curation.merge(same, [rule])


def _words(rule: Memory) -> str:
    return " ".join(rule.text.casefold().split()).rstrip(".!")


def _record_clones_on_disk(owner: User) -> None:
    """Record the clone of each project that has none stored, but whose folder is a repository.

    Such a project would otherwise count as unidentified, and be merged into any repository that it lies inside.
    """
    without_clone = owner.projects.filter(clones=None, locations__machine=local_state().machine())
    for project_id, folder in without_clone.values_list("id", "locations__address"):
        if os.path.exists(os.path.join(folder, ".git")):
            place = local_place(folder)
            project = find_project(owner, place)
            if project and project.pk == project_id:
                ensure_project(owner, place)


def relearn(project: Project) -> None:
    """Rerun a project's stages from scratch, after it has gained or lost sessions."""
    for stage in reset_stages(project):
        queue.request(stage, [project], now=True)

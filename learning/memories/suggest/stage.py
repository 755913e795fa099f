"""Bringing a project's suggestions in line with what was observed in its sessions."""

from collections.abc import Iterator

from learning.memories import observations
from learning.memories.instruction_files import mark_written
from learning.memories.observations import PITFALL, Observation
from learning.memories.reader.findings import reader_drafts, turns_read
from learning.memories.reader.pitfalls import with_verdicts
from learning.memories.suggest.known import attach, show_conflicts
from learning.memories.suggest.pitfalls import pitfall_drafts
from learning.memories.suggest.said import said_drafts
from learning.memories.suggest.writer import write_suggestions
from learning.memories.typed import cite_stored_turns
from learning.models.memories import Observation as StoredObservation
from sessions_app.models import Project

VERSION = 2


def run(project: Project) -> None:
    cite_stored_turns(project)
    said, failed = (observed(project, pitfalls) for pitfalls in (False, True))
    read = turns_read(project)
    unread = [one for one in said[0] if one.uuid not in read]
    drafts = [*reader_drafts(project), *said_drafts(unread, said[1]), *with_verdicts(project, pitfall_drafts(*failed))]
    write_suggestions(project, drafts, read)
    # What is too weak to suggest may still show that a rule had to be said again.
    drafted = {member for draft in drafts for member in draft.members}
    attach(project, [one for one in (*unread, *failed[0]) if one not in drafted], reviewed_only=True)
    mark_written(project)
    for scope in (project, None):
        show_conflicts(project.owner_id, scope)


def observed(project: Project, pitfalls: bool) -> tuple[list[Observation], Iterator[Observation]]:
    """The failures, or all other observations: those of `project`, and those of its owner's other projects.

    The latter are loaded only if they are looked at.
    """
    rows = StoredObservation.objects.filter(session__owner=project.owner_id)
    rows = rows.filter(kind=PITFALL) if pitfalls else rows.exclude(kind=PITFALL)
    # Projects of the same name are mostly clones of one repository, so they are not "elsewhere".
    others = rows.exclude(session__project__name=project.name)

    def elsewhere() -> Iterator[Observation]:
        yield from observations.load(others)

    return observations.load(rows.filter(session__project=project)), elsewhere()

"""Bringing a project's suggestions in line with what was observed in its sessions."""

from collections.abc import Iterator

from learning.memories import observations
from learning.memories.instruction_files import mark_written
from learning.memories.observations import PITFALL, Observation
from learning.memories.reader.findings import reader_drafts, turns_read
from learning.memories.reader.verdicts import with_verdicts
from learning.memories.repeat_dialog import dismiss_refused
from learning.memories.suggest.known import attach, show_conflicts
from learning.memories.suggest.pitfalls import mark_gone_causes, pitfall_drafts, worked_again_at
from learning.memories.suggest.said import Retractions, said_drafts
from learning.memories.suggest.writer import write_suggestions
from learning.memories.typed import cite_stored_turns
from learning.models.memories import Memory, StoredObservation
from sessions_app.models import Project

VERSION = 3


def run(project: Project) -> None:
    dismiss_refused(project)
    cite_stored_turns(project)
    clauses, clauses_elsewhere = observed(project, pitfalls=False)
    failures, failures_elsewhere = observed(project, pitfalls=True)
    read = turns_read(project)
    unread = [one for one in clauses if one.uuid not in read]
    retractions = Retractions(clauses)
    said = [*reader_drafts(project), *said_drafts(unread, clauses_elsewhere)]
    pitfalls = pitfall_drafts(failures, failures_elsewhere)
    drafts = [
        *(draft for draft in said if not retractions.cover(draft.text, draft.members[-1].timestamp)),
        *with_verdicts(project, [draft for draft in pitfalls if not worked_again_at(draft.members)]),
    ]
    write_suggestions(project, drafts)
    _stop_quoting(project, retractions)
    # What is too weak to suggest may still show that a rule had to be said again.
    drafted = {member for draft in drafts for member in draft.members}
    attach(project, [one for one in (*unread, *failures) if one not in drafted], reviewed_only=True)
    mark_gone_causes(project, failures)
    mark_written(project)
    for scope in (project, None):
        show_conflicts(project.owner_id, scope)


def observed(project: Project, pitfalls: bool) -> tuple[list[Observation], Iterator[Observation]]:
    """Returns the failures, or else the clauses: first those of `project`, then those of its owner's other projects.

    The other projects' are loaded only if they are looked at.
    """
    rows = StoredObservation.objects.filter(session__owner=project.owner_id)
    rows = rows.filter(kind=PITFALL) if pitfalls else rows.exclude(kind=PITFALL)
    # Projects of the same name are mostly clones of one repository, so they are not "elsewhere".
    others = rows.exclude(session__project__name=project.name)

    def elsewhere() -> Iterator[Observation]:
        yield from observations.load(others)

    return observations.load(rows.filter(session__project=project)), elsewhere()


def _stop_quoting(project: Project, retractions: Retractions) -> None:
    """Keeps briefings from quoting a retracted suggestion that learning may not delete, such as an agent's."""
    quoted = Memory.objects.in_scope(project.owner_id, project).filter(status=Memory.Status.SUGGESTED, outright=True)
    retracted = [memory.pk for memory in quoted if retractions.cover(memory.text, memory.last_said_at)]
    quoted.filter(id__in=retracted).update(outright=False)

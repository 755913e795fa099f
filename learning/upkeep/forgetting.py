"""Removing sessions, projects and the calls made in a folder, with all that came from them."""

import os
from collections.abc import Iterable

from django.db import transaction

from learning.jobs.catch_up import catch_up
from learning.jobs.stages import Wave, reset_stages
from learning.memories.curation import after_forgetting
from learning.models.guards import GuardHit
from learning.models.llm import LlmReply
from learning.models.memories import Evidence
from learning.models.serving import RepeatNote, Serving, TypedWords
from learning.quality.scoring import rescore
from learning.search import text_index
from learning.upkeep.merging import relearn
from sessions_app.common.withholding import touches
from sessions_app.database.copies import remove_safety_copies
from sessions_app.database.migrating import empty_log
from sessions_app.database.transaction_locks import lock_history
from sessions_app.ingest import totals
from sessions_app.ingest.stored_calls import Folders, withholding_calls
from sessions_app.models import Forgotten, Location, Project, Session, User
from sessions_app.projects.finding import address_of
from sessions_app.projects.ignored import listed_folders


def forget_session(session: Session) -> None:
    _remove([session])
    relearn(session.project)
    _clean_up(session.owner)


def forget_project(project: Project) -> None:
    """Remove a project and its sessions. Later sessions in its repository are kept, unless it is ignored.

    What other sessions did in its ignored folders goes too, as if they had been ignored from the start.
    """
    locations = Location.objects.filter(owner=project.owner_id)
    own = set(locations.filter(project=project).values_list("address", flat=True))
    others = set(locations.exclude(project=project).values_list("address", flat=True))
    ignored = own if project.ignored else set(listed_folders(project))
    _remove(project.sessions.all())
    if ignored:
        _remove_calls(project.owner, Folders(ignored, others))
    project.delete()
    _clean_up(project.owner)


def forget_calls(owner: User, folder: str) -> int:
    """Remove the arguments, output and guard hits of the calls that worked in or below `folder`. Return how many."""
    count = _remove_calls(owner, Folders({address_of(folder), address_of(os.path.realpath(folder))}))
    _clean_up(owner)
    return count


def _remove_calls(owner: User, folders: Folders) -> int:
    """Withhold the owner's stored calls in `folders`, with all that quotes them. Return how many they were."""
    hits = GuardHit.objects.filter(user=owner)
    for hit in hits.all():  # its session may not be stored
        if touches(hit.subject, "", folders.hold):
            hit.delete()
    counts = {}
    for session in Session.objects.filter(owner=owner).select_related("project"):
        with withholding_calls(session, folders) as calls:
            if calls:
                counts[session.pk] = len(calls)
                hits.filter(sid=session.sid, call_id__in=[call.call_id for call in calls]).delete()
                Evidence.objects.filter(session=session, uuid__in=[call.uuid for call in calls]).delete()
                reset_stages(session)
                relearn(session.project)
    if counts:  # these stages' rows quote calls, and must be replaced before the freed pages are cleared
        catch_up(Session.objects.filter(id__in=counts), llm=False, until=Wave.OBSERVATIONS)
    return sum(counts.values())


def _remove(sessions: Iterable[Session]) -> None:
    for session in sessions:
        with transaction.atomic():
            lock_history(session.owner)
            relatives = totals.relatives(session)
            Forgotten.objects.get_or_create(owner=session.owner, provider=session.provider, sid=session.sid)
            for records in (GuardHit, RepeatNote, Serving, TypedWords):
                records.objects.filter(user=session.owner, sid=session.sid).delete()
            LlmReply.objects.filter(quoted=session).delete()  # these may be stored with another session
            session.delete()
            for relative in relatives:  # the history that they copied from it now counts as their own
                totals.mark_inherited(relative)


def _clean_up(owner: User) -> None:
    """Remove what the sessions left in the database. Each client erases its own files when it next refreshes."""
    after_forgetting(owner)
    rescore(owner.pk)
    text_index.purge()
    empty_log()
    remove_safety_copies()

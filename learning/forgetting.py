"""Removing sessions and projects with all that came from them, and merging projects."""

from collections.abc import Iterable

from django.db import connection, transaction

from learning.jobs import queue
from learning.jobs.stages import STAGES
from learning.memories.curation import after_forgetting
from learning.models.guards import GuardHit, Serving
from learning.models.llm import ModelReply
from learning.models.serving import TypedWords
from learning.quality.scoring import rescore
from learning.search import text_index
from sessions_app import projects
from sessions_app.client import briefings
from sessions_app.ingest import totals
from sessions_app.ingest.locks import lock_history
from sessions_app.installation.client_state import local_state
from sessions_app.models import Forgotten, Project, Session, User


def forget_session(session: Session) -> None:
    project = session.project
    _remove([session])
    _relearn(project)
    _clean_up(session.owner)


def forget_project(project: Project) -> None:
    """Later sessions in the same repository are kept again, unless it is ignored."""
    _remove(project.sessions.all())
    project.delete()
    _clean_up(project.owner)


def merge_projects(target: Project, other: Project) -> None:
    with transaction.atomic():
        other.memories.update(project=target)
        projects.absorb(target, other)


def forget_replies(session: Session) -> None:
    """Remove the answers that drew on `session` but are kept with another. Call it before the session is deleted."""
    ModelReply.objects.filter(quoted=session).delete()


def _remove(sessions: Iterable[Session]) -> None:
    for session in sessions:
        with transaction.atomic():
            lock_history(session.owner)
            relatives = totals.relatives(session)
            Forgotten.objects.get_or_create(owner=session.owner, provider=session.provider, sid=session.sid)
            for records in (GuardHit, Serving, TypedWords):
                records.objects.filter(user=session.owner, sid=session.sid).delete()
            forget_replies(session)
            session.delete()
            for relative in relatives:  # what they had inherited from it is theirs now
                totals.mark_inherited(relative)


def _relearn(project: Project) -> None:
    for stage in STAGES.values():
        if stage.per_project and stage.lane != "llm":
            stage.reset(project)
            queue.request(stage.name, [project], now=True)


def _clean_up(owner: User) -> None:
    after_forgetting(owner)
    rescore(owner.pk)
    briefings.drop_all(local_state())
    text_index.purge()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:  # deleted rows are overwritten, but the log still holds old pages
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")

"""Removing sessions and projects with all that came from them."""

from collections.abc import Iterable

from django.db import transaction

from learning.memories.curation import after_forgetting
from learning.models.guards import GuardHit
from learning.models.llm import LlmReply
from learning.models.serving import RepeatNote, Serving, TypedWords
from learning.quality.scoring import rescore
from learning.search import text_index
from learning.upkeep.merging import relearn
from sessions_app.database.copies import remove_safety_copies
from sessions_app.database.migrating import empty_log
from sessions_app.database.transaction_locks import lock_history
from sessions_app.ingest import totals
from sessions_app.models import Forgotten, Project, Session, User


def forget_session(session: Session) -> None:
    _remove([session])
    relearn(session.project)
    _clean_up(session.owner)


def forget_project(project: Project) -> None:
    """Remove a project and its sessions. Later sessions in its repository are kept, unless it is ignored."""
    _remove(project.sessions.all())
    project.delete()
    _clean_up(project.owner)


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

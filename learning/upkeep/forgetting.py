"""Removing sessions and projects with all that came from them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet

from learning.memories.curation import after_forgetting
from learning.models.guards import GuardHit
from learning.models.llm import LlmReply
from learning.models.memories import Memory
from learning.models.serving import Serving, TypedWords
from learning.quality.scoring import rescore
from learning.search import text_index
from learning.upkeep.merging import relearn
from sessions_app.client.erasing import erase
from sessions_app.client_state import local_state
from sessions_app.database.copies import remove_safety_copies
from sessions_app.database.migrating import empty_log
from sessions_app.ingest import totals
from sessions_app.ingest.transaction_locks import lock_history
from sessions_app.models import Forgotten, Project, Session, Source, User


def forget_session(session: Session) -> None:
    with _cleaning_up(session.owner, Session.objects.filter(id=session.pk)):
        _remove([session])
        relearn(session.project)


def forget_project(project: Project) -> None:
    """Remove a project and its sessions. Later sessions in its repository are kept, unless it is ignored."""
    with _cleaning_up(project.owner, project.sessions.all()):
        _remove(project.sessions.all())
        project.delete()


def forget_replies(session: Session) -> None:
    """Remove the LLM replies that quote `session` but are stored with another. Call it before deleting the session."""
    LlmReply.objects.filter(quoted=session).delete()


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
            for relative in relatives:  # the history that they copied from it now counts as their own
                totals.mark_inherited(relative)


@contextmanager
def _cleaning_up(owner: User, sessions: QuerySet[Session]) -> Iterator[None]:
    """After `sessions` are removed, remove what is left of them in the database and in this machine's client."""
    sids = set(sessions.values_list("sid", flat=True))
    transcripts = set(Source.objects.filter(session__in=sessions).values_list("path", flat=True))
    memories = Memory.objects.filter(owner=owner).values_list("id", flat=True)
    before = set(memories.all())
    yield
    after_forgetting(owner)
    rescore(owner.pk)
    erase(local_state(), sids, transcripts, before - set(memories.all()))
    text_index.purge()
    empty_log()
    remove_safety_copies()

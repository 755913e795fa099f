"""Keeping a session's passages, files and vectors in step with its events. Only what changed is worked on."""

from collections.abc import Sequence

from django.db import transaction

from learning.models.search import ChunkVector, Extent, Passage, TouchedFile
from learning.search import passages, vectors
from learning.search.terms import index_terms
from sessions_app.client import tools
from sessions_app.ingest import storage
from sessions_app.models import Session
from sessions_app.transcripts.events import FILE_TOOLS, Event, Kind
from sessions_app.transcripts.turns import split_turns

VERSION = 2
_BATCH = 500  # rows in one write


def run(session: Session) -> None:
    rows = session.events.own().exclude(kind__in=(Kind.THINKING, Kind.SNAPSHOT))
    events = storage.load(rows.order_by("id"))
    _index_passages(session, passages.cut(events, _heading(session)))
    _index_files(session, events)
    vectors.update(session, split_turns(events))


def reset(session: Session) -> None:
    Passage.objects.filter(session=session).delete()
    ChunkVector.objects.filter(session=session).delete()


def _heading(session: Session) -> str:
    names = (session.custom_title or session.title, session.project.name, session.git_branch, session.sid)
    return " · ".join(filter(None, names))


def _index_passages(session: Session, excerpts: Sequence[passages.Excerpt]) -> None:
    missing, stale = {excerpt.key: excerpt for excerpt in excerpts}, []
    for pk, key in Passage.objects.filter(session=session).values_list("id", "key"):
        if not missing.pop(key, None):
            stale.append(pk)
    new = [
        Passage(
            session=session,
            key=key,
            weight=passages.WEIGHTS[excerpt.role],
            role=excerpt.role,
            uuid=excerpt.uuid,
            text=excerpt.text,
            starts=excerpt.starts,
            terms=" ".join(sorted(index_terms(excerpt.text))),
        )
        for key, excerpt in missing.items()
    ]
    for start in range(0, max(len(new), len(stale)), _BATCH):
        with transaction.atomic():
            Passage.objects.filter(id__in=stale[start : start + _BATCH]).delete()
            Passage.objects.bulk_create(new[start : start + _BATCH])
    size = sum(passages.WEIGHTS[excerpt.role] * len(excerpt.text) for excerpt in excerpts) / passages.SIZE
    Extent(session=session, size=size).save()


def _index_files(session: Session, events: Sequence[Event]) -> None:
    """Keep each file's path within the repository, and its full path."""
    known = TouchedFile.objects.filter(session=session)
    full = {tools.file_of(event.tool_input) for event in events if event.tool_name in FILE_TOOLS}
    paths, before = ({event.path for event in events} | full) - {""}, set(known.values_list("path", flat=True))
    if paths != before:
        with transaction.atomic():
            known.filter(path__in=before - paths).delete()
            TouchedFile.objects.bulk_create(TouchedFile(session=session, path=path) for path in sorted(paths - before))

"""Keeping a session's passages and files in step with its events. Only what changed is worked on."""

from collections.abc import Sequence
from itertools import chain

import orjson
from django.db import connection, transaction
from django.db.models import QuerySet

from learning.jobs import checkpoints
from learning.models.search import IndexedSize, Passage, TouchedFile
from learning.search import passages
from learning.search.terms import index_terms
from sessions_app.common import tools
from sessions_app.models import Session
from sessions_app.transcripts.events import FILE_TOOLS, Event, Kind

VERSION = 2
_BATCH = 500  # rows in one write
_INSERT = 'INSERT INTO learning_passage (session_id, "key", weight, role, uuid, text, terms, starts) VALUES'


def run(session: Session) -> None:
    this_run = checkpoints.begin("search", session)
    known = this_run.resumed.known
    settled, latest = this_run.load_events(session.events.own().exclude(kind__in=(Kind.THINKING, Kind.SNAPSHOT)))
    final, changing = passages.cut(settled), passages.cut(latest)
    size = known.get("size", 0) + _size(final)
    if size or changing:
        changing.append(passages.Excerpt(passages.Role.TITLE, "", _heading(session)))
    stored = Passage.objects.filter(session=session)
    _index_passages(session, stored.filter(key__in=known["keys"]) if known else stored, final + changing)
    IndexedSize(session=session, size=(size + _size(changing)) / passages.SIZE).save()
    _index_files(session, settled + latest, whole=not known)
    this_run.finish({"size": size, "keys": [excerpt.key for excerpt in changing]})


def reset(session: Session) -> None:
    Passage.objects.filter(session=session).delete()


def _size(excerpts: Sequence[passages.Excerpt]) -> float:
    return sum(passages.WEIGHTS[excerpt.role] * len(excerpt.text) for excerpt in excerpts)


def _heading(session: Session) -> str:
    names = (session.custom_title or session.title, session.project.name, session.git_branch, session.sid)
    return " · ".join(filter(None, names))


def _index_passages(session: Session, stored: QuerySet[Passage], excerpts: Sequence[passages.Excerpt]) -> None:
    """Put `excerpts` in the place of `stored`."""
    missing, stale = {excerpt.key: excerpt for excerpt in excerpts}, []
    for pk, key in stored.values_list("id", "key"):
        if not missing.pop(key, None):
            stale.append(pk)
    new = [_row(session, key, excerpt) for key, excerpt in missing.items()]
    for start in range(0, max(len(new), len(stale)), _BATCH):
        with transaction.atomic(), connection.cursor() as cursor:
            if gone := stale[start : start + _BATCH]:
                Passage.objects.filter(id__in=gone).delete()
            if rows := new[start : start + _BATCH]:  # in one statement, after which SQLite's index flushes
                values = ", ".join(["(%s, %s, %s, %s, %s, %s, %s, %s)"] * len(rows))
                cursor.execute(f"{_INSERT} {values}", list(chain.from_iterable(rows)))


def _row(session: Session, key: int, excerpt: passages.Excerpt) -> tuple[int | float | str, ...]:
    role, terms = excerpt.role, " ".join(sorted(index_terms(excerpt.text)))
    starts = orjson.dumps(excerpt.starts).decode()
    return session.pk, key, passages.WEIGHTS[role], role.value, excerpt.uuid, excerpt.text, terms, starts


def _index_files(session: Session, events: Sequence[Event], whole: bool) -> None:
    """Keep each file's path within the repository, and its full path. Only the `whole` session shows what is gone."""
    known = TouchedFile.objects.filter(session=session)
    full = {tools.file_of(event.tool_input) for event in events if event.tool_name in FILE_TOOLS}
    paths, before = ({event.path for event in events} | full) - {""}, set(known.values_list("path", flat=True))
    paths |= set() if whole else before
    if paths != before:
        with transaction.atomic():
            known.filter(path__in=before - paths).delete()
            TouchedFile.objects.bulk_create(TouchedFile(session=session, path=path) for path in sorted(paths - before))

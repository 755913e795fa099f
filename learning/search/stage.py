"""Keeping a session's passages and files in step with its events. Only what changed is worked on."""

import unicodedata
from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from learning.jobs import checkpoints
from learning.models.search import IndexedSize, Passage, TouchedFile
from learning.search import passages
from learning.search.terms import index_terms
from sessions_app.common import tools
from sessions_app.models import Session
from sessions_app.transcripts.events import FILE_TOOLS, Event, Kind

VERSION = 3
_BATCH = 500  # rows in one transaction


def run(session: Session) -> None:
    this_run = checkpoints.begin("search", session)
    is_whole = not this_run.resumed.start
    known = this_run.resumed.known
    settled, latest = this_run.load_events(session.events.own().exclude(kind__in=(Kind.THINKING, Kind.SNAPSHOT)))
    final = passages.cut(settled)
    provisional = passages.cut(latest)  # the next run replaces these
    final_size = known.get("size", 0) + _size(final)
    if final_size or provisional:
        provisional.append(passages.Excerpt(passages.Role.TITLE, "", _heading(session)))
    replaced = Passage.objects.filter(session=session)
    if not is_whole:
        replaced = replaced.filter(key__in=known["keys"])
    _replace_passages(session, replaced, final + provisional)
    IndexedSize(session=session, size=(final_size + _size(provisional)) / passages.SIZE).save()
    _index_files(session, settled + latest, is_whole)
    this_run.finish({"size": final_size, "keys": [excerpt.key for excerpt in provisional]})


def reset(session: Session) -> None:
    Passage.objects.filter(session=session).delete()


def _size(excerpts: Sequence[passages.Excerpt]) -> float:
    return sum(passages.WEIGHTS[excerpt.role] * len(excerpt.text) for excerpt in excerpts)


def _heading(session: Session) -> str:
    names = (session.custom_title or session.title, session.project.name, session.git_branch, session.sid)
    return unicodedata.normalize("NFC", " · ".join(filter(None, names)))


def _replace_passages(session: Session, stored: QuerySet[Passage], excerpts: Sequence[passages.Excerpt]) -> None:
    """Puts `excerpts` in the place of `stored`, leaving alone the passages that are unchanged."""
    missing = {excerpt.key: excerpt for excerpt in excerpts}
    stale = []
    for pk, key in stored.values_list("id", "key"):
        if not missing.pop(key, None):
            stale.append(pk)
    new = [_passage(session, key, excerpt) for key, excerpt in missing.items()]
    for start in range(0, max(len(new), len(stale)), _BATCH):
        with transaction.atomic():
            Passage.objects.filter(id__in=stale[start : start + _BATCH]).delete()
            Passage.objects.bulk_create(new[start : start + _BATCH])


def _passage(session: Session, key: int, excerpt: passages.Excerpt) -> Passage:
    return Passage(
        session_id=session.pk,
        key=key,
        weight=passages.WEIGHTS[excerpt.role],
        role=excerpt.role.value,
        uuid=excerpt.uuid,
        text=excerpt.text,
        terms=" ".join(sorted(index_terms(excerpt.text))),
        starts=excerpt.starts,
    )


def _index_files(session: Session, events: Sequence[Event], is_whole: bool) -> None:
    """Stores each file's path within the repository, and its full path. Only a whole session shows which are gone."""
    rows = TouchedFile.objects.filter(session=session)
    stored = set(rows.values_list("path", flat=True))
    full_paths = {tools.file_of(event.tool_input) for event in events if event.tool_name in FILE_TOOLS}
    paths = ({event.path for event in events} | full_paths) - {""}
    if not is_whole:
        paths |= stored
    if paths != stored:
        with transaction.atomic():
            rows.filter(path__in=stored - paths).delete()
            TouchedFile.objects.bulk_create(TouchedFile(session=session, path=path) for path in sorted(paths - stored))

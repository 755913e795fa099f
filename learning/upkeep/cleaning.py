"""Redacting again what an earlier release stored, once redaction has learned to find more.

A secret is recognised in the archive, where its name or command still stands beside it. What was derived from it may
hold the secret alone, or cut short, so those rows also lose every long fragment of it. The archive is rewritten last:
a run that is interrupted finds the same secrets again.
"""

from collections.abc import Iterator
from typing import Any

import orjson
import zstandard
from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.db.models import Field, JSONField, Model, QuerySet, TextField

from learning.jobs.stages import reset_stages
from learning.models.audit import InstructionFile
from learning.models.guards import Guard, GuardHit
from learning.models.llm import LlmReply
from learning.models.memories import Memory, Undo
from learning.models.search import Passage
from learning.models.serving import Instructions, RepeatNote, TypedWords
from learning.search import text_index
from sessions_app.database.migrating import empty_log
from sessions_app.ingest import archive
from sessions_app.models import Chunk, Heartbeat, Session
from sessions_app.transcripts import redaction
from sessions_app.transcripts.redaction.scrubber import Scrubber

_BATCH = 200  # rows read at once
_SHORT_TEXT_COLUMNS = {"title", "custom_title", "topic", "subject", "command", "key", "object_repr"}
# Models that may quote any of a user's sessions, each with the lookup that leads to that user.
_QUOTING: dict[type[Model], str] = {
    Memory: "owner",
    Guard: "memory__owner",
    GuardHit: "user",
    InstructionFile: "project__owner",
    Instructions: "project__owner",
    LogEntry: "user",
    RepeatNote: "user",
    TypedWords: "user",
    Undo: "owner",
}


def clean_stored() -> None:
    """Redact all that was stored under an older `redaction.VERSION`. Once that is done, it costs two queries."""
    outdated = Session.objects.filter(redaction_version__lt=redaction.VERSION)
    finished = Heartbeat.objects.filter(name="cleaning", detail__version=redaction.VERSION)
    if finished.exists() and not outdated.exists():
        return
    finished.delete()
    for pk in list(outdated.order_by("-ended_at").values_list("id", flat=True)):
        for session in outdated.filter(id=pk):  # unless it was forgotten, or another worker cleaned it, meanwhile
            _clean_session(session)
    models: list[type[Model]] = [*_QUOTING, LlmReply]
    for model in models:
        _scrub_rows(model._base_manager.all(), Scrubber())
    text_index.purge()
    empty_log()
    Heartbeat.record("cleaning", version=redaction.VERSION)


def _clean_session(session: Session) -> None:
    scrubber = Scrubber()
    session_row = Session.objects.filter(id=session.pk)
    chunks = Chunk.objects.filter(source__session=session)
    dirty = [pk for pk in list(chunks.values_list("id", flat=True)) if _redacted_chunk(pk, scrubber)]
    if dirty:
        reset_stages(session)
        for rows in (session_row, *_rows_from(session)):
            _scrub_rows(rows, scrubber)
        session_row.update(changed=True)
    for pk in dirty:
        if data := _redacted_chunk(pk, scrubber):
            chunks.filter(id=pk).update(data=data)
    done = {"changed": True} if dirty else {}
    session_row.update(redaction_version=redaction.VERSION, **done)


def _redacted_chunk(pk: int, scrubber: Scrubber) -> bytes | None:
    """Return a chunk's data without its secrets, which `scrubber` notes. Return None if it has none."""
    for packed in Chunk.objects.filter(id=pk).values_list("data", flat=True):
        lines = zstandard.decompress(bytes(packed)).split(b"\n")[:-1]
        clean = [_redacted_line(line, scrubber) if redaction.suspect_spans(line) else line for line in lines]
        if clean != lines:
            return archive.pack(clean)
    return None


def _redacted_line(line: bytes, scrubber: Scrubber) -> bytes:
    try:
        record = orjson.loads(line)
        clean = redaction.map_strings(record, scrubber.note)
        return line if clean == record else orjson.dumps(clean)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError, RecursionError):  # a broken line is archived as text
        return scrubber.note(line.decode(errors="replace"), "").encode()


def _rows_from(session: Session) -> Iterator[QuerySet[Any]]:
    """Yield the rows that may hold a session's text: its events, what was learned from it, and what may quote it."""
    yield session.events.all()
    for model in apps.get_app_config("learning").get_models():
        # Passages are deleted instead, which the text index follows.
        if model is not Passage and any(column.name == "session" for column in model._meta.fields):
            yield model._base_manager.filter(session=session)
    yield LlmReply.objects.filter(quoted=session)
    for model, owner in _QUOTING.items():
        yield model._base_manager.filter(**{owner: session.owner_id})


def _scrub_rows(rows: QuerySet[Any], scrubber: Scrubber) -> None:
    """Scrub the text in `rows`, writing only the values that change."""
    columns = [column.name for column in rows.model._meta.fields if _holds_text(column)]
    ids = list(rows.values_list("pk", flat=True)) if columns else []
    for start in range(0, len(ids), _BATCH):
        for row in rows.filter(pk__in=ids[start : start + _BATCH]).values("pk", *columns):
            changes = {}
            for name in columns:
                clean = redaction.map_strings(row[name], scrubber.scrub)
                if clean != row[name]:
                    limit = rows.model._meta.get_field(name).max_length  # MARK may be longer than what it replaces
                    changes[name] = clean[:limit] if limit else clean
            if changes:
                rows.model._base_manager.filter(pk=row["pk"]).update(**changes)


def _holds_text(column: "Field[Any, Any]") -> bool:
    """Return whether a column may quote a transcript. A guard's pattern is left, or the guard would stop matching."""
    if column.model is Guard:
        return column.name == "backtest"
    return isinstance(column, TextField | JSONField) or (column.name in _SHORT_TEXT_COLUMNS and bool(column.max_length))

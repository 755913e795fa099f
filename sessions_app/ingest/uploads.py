"""Storing what the importer and the API receive. A file's cursor commits together with its events."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from django.db import transaction
from django.utils import timezone

from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.common.json_lines import Record
from sessions_app.common.pieces import OVERSIZED, Piece
from sessions_app.database.transaction_locks import lock_history
from sessions_app.ingest import archive, storage, totals
from sessions_app.models import Chunk, Forgotten, Session, SkippedLine, Source, User
from sessions_app.projects.finding import Place, ensure_project
from sessions_app.transcripts.decoding import read_lines
from sessions_app.transcripts.events import Event, Kind, Outcome
from sessions_app.transcripts.fields import as_time
from sessions_app.transcripts.parsed import PARSER_VERSION, Parsed, Result
from sessions_app.transcripts.readers import READERS
from sessions_app.transcripts.timestamps import correct_timestamps, first_possible

EVENTS_SOURCE = "events.jsonl"  # holds what was sent as JSON events, not as an agent's own lines
MAX_REPORTED = 100  # skipped lines per piece; a file that is no transcript has nothing else


class Unwanted(Exception):
    """The session was forgotten, or its project is ignored."""


class CursorMismatch(Exception):
    """A piece does not start where its source has been read to."""

    def __init__(self, source: Source) -> None:
        super().__init__(f"This source has been read to byte {source.offset}; continue from there.")
        self.offset = source.offset
        self.fingerprint = source.fingerprint


@dataclass(frozen=True)
class Origin:
    """Whose session an upload belongs to, and where it ran."""

    owner: User
    sid: str
    place: Place
    provider: str = CLAUDE_CODE


@dataclass
class UploadResult:
    session_id: str
    session_created: bool = False
    events_inserted: int = 0
    events_skipped: int = 0
    lines_skipped: list[tuple[int, str]] = field(default_factory=list)


def find_source(origin: Origin, path: str) -> Source:
    """Return a file's source. If none of the file has been read, that is a new and unsaved one."""
    identity = {"session__owner": origin.owner, "session__provider": origin.provider, "session__sid": origin.sid}
    return Source.objects.filter(**identity, path=path).first() or Source(path=path)


def ingest_piece(origin: Origin, source: Source, piece: Piece, restart: bool = False, stamp: str = "") -> UploadResult:
    """Store the lines that follow the cursor of `source`, and move the cursor.

    With `restart`, the file was rewritten, and `piece` is its new start. `stamp` marks the file as wholly imported.
    """
    restart = restart and piece.offset == 0
    if not restart and (piece.offset, piece.fingerprint) != (source.offset, source.fingerprint):
        raise CursorMismatch(source)
    lines_before = 0 if restart else source.lines
    lines = read_lines(piece.data, lines_before + 1)
    skipped = [(lines_before + 1, OVERSIZED)] if piece.skip else lines.skipped[:MAX_REPORTED]
    clock = _starting_clock(None if restart else source.clock, lines.records)
    state = {} if restart else deepcopy(source.state)
    parsed = Parsed(origin.sid, origin.place.root, clock or timezone.now(), cwd=origin.place.cwd, state=state)
    READERS[origin.provider](lines.records, parsed)
    rows = storage.to_rows(parsed.events)
    packed = archive.pack(lines.archive)

    with transaction.atomic():
        session, created = _open_session(origin, clock or parsed.clock)
        stored = None if created else session.sources.filter(path=source.path).first()
        if stored and (stored.pk, stored.offset, stored.fingerprint) != (source.pk, source.offset, source.fingerprint):
            raise CursorMismatch(stored)
        if restart and stored:
            source.generation += 1
            source.skipped_lines.all().delete()
        source.session = session
        source.offset, source.fingerprint = piece.end, piece.end_fingerprint
        source.lines = lines_before + (1 if piece.skip else piece.data.count(b"\n"))
        source.clock = parsed.clock if clock else None
        source.state = parsed.state
        source.stamp = stamp
        source.save()
        if lines.archive:
            Chunk.objects.create(source=source, generation=source.generation, data=packed)
        SkippedLine.objects.bulk_create(
            SkippedLine(source=source, line=number, cause=cause[:200]) for number, cause in skipped
        )
        inserted = _store(session, parsed, rows)
    return UploadResult(origin.sid, created, inserted, len(rows) - inserted, skipped)


def ingest_events(
    origin: Origin, started_at: datetime, events: Sequence[Event], lines: Sequence[bytes]
) -> UploadResult:
    """Store events that were sent as JSON and are already redacted. `lines` has the archived form of each."""
    rows = storage.to_rows(events)
    started_at = first_possible([started_at, *(event.timestamp for event in events)]) or timezone.now()
    with transaction.atomic():
        session, created = _open_session(origin, started_at)
        known = set(session.events.values_list("key", flat=True))
        new = {event.key: line for event, line in zip(events, lines, strict=True) if event.key not in known}
        if new:
            source = Source.objects.get_or_create(session=session, path=EVENTS_SOURCE)[0]
            Chunk.objects.create(source=source, generation=0, data=archive.pack(list(new.values())))
        inserted = _store(session, Parsed(origin.sid, session.root, started_at), rows)
    return UploadResult(origin.sid, created, inserted, len(rows) - inserted)


def reread(session: Session) -> set[int]:
    """Parse a session's archive again with this version of the parser, and return the keys of the events in it.

    Events keep their ids.
    """
    seen_keys: set[int] = set()
    for source in session.sources.order_by("id"):
        if source.path == EVENTS_SOURCE:
            _correct_sent_timestamps(session)
        else:
            _reread_source(session, source, seen_keys)
    Session.objects.filter(id=session.pk).update(parser_version=PARSER_VERSION)
    return seen_keys


def _reread_source(session: Session, source: Source, seen_keys: set[int]) -> None:
    """As on arrival, an event's first record counts. A later copy of its file may have been emptied."""
    state: Record = {}
    for _, chunks in groupby(archive.chunks_of(source), key=attrgetter("generation")):
        clock = None
        state = {}
        for chunk in chunks:
            records = read_lines(chunk.lines).records
            clock = _starting_clock(clock, records) or first_possible([session.started_at]) or timezone.now()
            parsed = Parsed(session.sid, session.root, clock, cwd=session.cwd, state=state)
            READERS[session.provider](records, parsed)
            clock = parsed.clock
            first_seen = []
            for event in parsed.events:
                if event.key not in seen_keys:
                    seen_keys.add(event.key)
                    first_seen.append(event)
            seen_keys -= parsed.withdrawn
            rows = storage.to_rows(first_seen)
            with transaction.atomic():
                lock_history(session.owner)
                _store(session, parsed, rows, replace=True)
    Source.objects.filter(id=source.pk, offset=source.offset).update(state=state)


def _correct_sent_timestamps(session: Session) -> None:
    """Correct impossible timestamps among events that were sent as JSON."""
    events = storage.load(session.events.order_by("id"))
    if not all(first_possible([event.timestamp]) for event in events):
        correct_timestamps(events, session.started_at)
        with transaction.atomic():
            storage.insert(session, storage.to_rows(events), replace=True)
            totals.recount(session)


def _starting_clock(clock: datetime | None, records: Sequence[Record]) -> datetime | None:
    """Return the time that a run of records starts from: where the last run ended, else its first timestamp."""
    stamps = (as_time(record.get("timestamp") or record.get("startTime")) for record in records)
    return first_possible([clock]) or first_possible(stamps)


def _open_session(origin: Origin, started_at: datetime) -> tuple[Session, bool]:
    """Return the session, and whether it is new. Its owner's other uploads wait until the transaction ends."""
    identity = {"owner": origin.owner, "provider": origin.provider, "sid": origin.sid}
    lock_history(origin.owner)
    for session in Session.objects.filter(**identity).select_related("project"):
        if session.project.ignored:
            raise Unwanted(f"Project {session.project} is ignored.")
        return session, False
    if Forgotten.objects.filter(**identity).exists():
        raise Unwanted(f"Session {origin.sid} was forgotten.")
    place = origin.place
    project = ensure_project(origin.owner, place)
    if project.ignored:
        raise Unwanted(f"Project {project} is ignored.")
    session = Session.objects.create(
        **identity,
        project=project,
        machine=place.machine,
        cwd=place.cwd,
        root=place.root or place.cwd,
        started_at=started_at,
        ended_at=started_at,
        parser_version=PARSER_VERSION,
    )
    return session, True


def _store(session: Session, parsed: Parsed, rows: Sequence[storage.Row], replace: bool = False) -> int:
    """Store all that a run of records holds, with its events as `rows`. Return how many of those were written."""
    newest_before = storage.newest_id()
    inserted = storage.insert(session, rows, replace)
    storage.insert_usage(session, parsed.usage)
    withdrawn = session.events.filter(key__in=parsed.withdrawn).delete()[0] if parsed.withdrawn else 0
    if inserted < len(parsed.events):  # another copy of the file may have the results that the first one lacked
        for call in parsed.events:
            if call.call_id and call.outcome != Outcome.PENDING:
                parsed.results.setdefault(call.call_id, Result(call.tool_output, Outcome(call.outcome), call.detail))
    answered = _store_results(session, parsed, newest_before)
    _store_session_fields(session, parsed)
    if inserted or answered or withdrawn:
        totals.refresh(session, after=newest_before)
    return inserted


def _store_results(session: Session, parsed: Parsed, newest_before: int) -> int:
    """Give their results to the waiting calls that earlier runs stored, and return how many got one."""
    if not parsed.results:
        return 0
    waiting = session.events.filter(kind=Kind.TOOL, outcome=Outcome.PENDING, id__lte=newest_before)
    answered = [call for call in storage.load(waiting) if call.call_id in parsed.results]
    for call in answered:
        parsed.results[call.call_id].apply(call)
    return storage.insert(session, storage.to_rows(answered), replace=True)


def _store_session_fields(session: Session, parsed: Parsed) -> None:
    """Store the titles and the headless flag that a run of records gave. What it did not give stays as it is."""
    own_leaf_titles = (title for uuid, title in parsed.leaf_titles.items() if session.events.filter(uuid=uuid).exists())
    given = {
        "title": parsed.title or next(own_leaf_titles, None),
        "custom_title": parsed.custom_title,
        "headless": parsed.headless,
    }
    changes = {name: value for name, value in given.items() if value not in (None, "", getattr(session, name))}
    if changes:
        Session.objects.filter(id=session.pk).update(**changes, changed=True)
        session.refresh_from_db(fields=list(changes))

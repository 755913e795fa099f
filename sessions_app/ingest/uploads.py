"""The one way in, for the importer and the API. The cursor commits with the events."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from sessions_app.common.pieces import OVERSIZED, Piece
from sessions_app.ingest import archive, storage, totals
from sessions_app.ingest.transaction_locks import lock_history
from sessions_app.models import CLAUDE_CODE, Chunk, Forgotten, Session, SkippedLine, Source, User
from sessions_app.projects.finding import Place, ensure_project
from sessions_app.transcripts.decoding import read_lines
from sessions_app.transcripts.events import Event, Kind, Outcome
from sessions_app.transcripts.fields import Record, as_time
from sessions_app.transcripts.parsed import PARSER_VERSION, Parsed
from sessions_app.transcripts.readers import by_agent
from sessions_app.transcripts.timestamps import first_possible, redate

EVENTS_SOURCE = "events.jsonl"  # holds what was sent as JSON events, not as an agent's own lines
MAX_REPORTED = 100  # skipped lines per piece; a file that is no transcript has nothing else


class Unwanted(Exception):
    """The session was forgotten, or its project is ignored."""


class CursorMismatch(Exception):
    def __init__(self, source: Source) -> None:
        super().__init__(f"This source has been read to byte {source.offset}; continue from there.")
        self.offset, self.fingerprint = source.offset, source.fingerprint


@dataclass(frozen=True)
class Origin:
    """Whose session an upload belongs to, and where it ran."""

    owner: User
    sid: str
    place: Place
    provider: str = CLAUDE_CODE


@dataclass
class Receipt:
    session_id: str
    session_created: bool = False
    events_inserted: int = 0
    events_skipped: int = 0
    lines_skipped: list[tuple[int, str]] = field(default_factory=list)


def find_source(origin: Origin, path: str) -> Source:
    """An unsaved one, at the file's start, if none of it has been read."""
    identity = {"session__owner": origin.owner, "session__provider": origin.provider, "session__sid": origin.sid}
    return Source.objects.filter(**identity, path=path).first() or Source(path=path)


def ingest_piece(origin: Origin, source: Source, piece: Piece, restart: bool = False, stamp: str = "") -> Receipt:
    """Store lines that continue `source`, or with `restart` begin its rewritten file, and advance it."""
    cursor, restart = (source.offset, source.fingerprint), restart and piece.offset == 0
    if not restart and (piece.offset, piece.fingerprint) != cursor:
        raise CursorMismatch(source)
    first_line, clock, state = (1, None, {}) if restart else (source.lines + 1, source.clock, deepcopy(source.state))
    lines = read_lines(piece.data, first_line)
    skipped = [(first_line, OVERSIZED)] if piece.skip else lines.skipped[:MAX_REPORTED]
    clock, place = _starting_clock(clock, lines.records), origin.place
    parsed = Parsed(origin.sid, place.root, clock or timezone.now(), cwd=place.cwd, state=state)
    by_agent.read(origin.provider, lines.records, parsed)
    rows, packed = storage.to_rows(parsed.events), archive.pack(lines.archive)

    with transaction.atomic():
        session, created = open_session(origin, clock or parsed.clock)
        stored = None if created else session.sources.filter(path=source.path).first()
        if stored and (stored.pk, stored.offset, stored.fingerprint) != (source.pk, *cursor):
            raise CursorMismatch(stored)
        if restart and stored:
            source.generation += 1
            source.skipped_lines.all().delete()
        source.session, source.stamp, source.clock = session, stamp, parsed.clock if clock else None
        source.offset, source.fingerprint, source.state = piece.end, piece.end_fingerprint, parsed.state
        source.lines = first_line - 1 + (1 if piece.skip else piece.data.count(b"\n"))
        source.save()
        if lines.archive:
            Chunk.objects.create(source=source, generation=source.generation, data=packed)
        SkippedLine.objects.bulk_create(SkippedLine(source=source, line=n, cause=why[:200]) for n, why in skipped)
        inserted = store(session, parsed, rows)
    return Receipt(origin.sid, created, inserted, len(rows) - inserted, skipped)


def ingest_events(origin: Origin, started_at: datetime, events: Sequence[Event], lines: Sequence[bytes]) -> Receipt:
    """Store another agent's events, already redacted. `lines` are their archived form, one each."""
    rows = storage.to_rows(events)
    started_at = first_possible([started_at, *(event.timestamp for event in events)]) or timezone.now()
    with transaction.atomic():
        session, created = open_session(origin, started_at)
        known = set(session.events.values_list("key", flat=True))
        new = {event.key: line for event, line in zip(events, lines, strict=True) if event.key not in known}
        if new:
            source = Source.objects.get_or_create(session=session, path=EVENTS_SOURCE)[0]
            Chunk.objects.create(source=source, generation=0, data=archive.pack(list(new.values())))
        inserted = store(session, Parsed(origin.sid, session.root, started_at), rows)
    return Receipt(origin.sid, created, inserted, len(rows) - inserted)


def reread(session: Session) -> None:
    """Parse a session's archive again with today's parser. Events keep their ids."""
    for source in session.sources.order_by("id"):
        if source.path == EVENTS_SOURCE:
            _redate(session)
        else:
            _reread_source(session, source)
    Session.objects.filter(id=session.pk).update(parser_version=PARSER_VERSION)


def _reread_source(session: Session, source: Source) -> None:
    clock, state, current = None, dict[str, object](), None
    for generation, data in archive.source_pieces(source):
        if generation != current:
            clock, state, current = None, {}, generation
        records = read_lines(data).records
        clock = _starting_clock(clock, records) or first_possible([session.started_at]) or timezone.now()
        parsed = Parsed(session.sid, session.root, clock, cwd=session.cwd, state=state)
        rows, clock = storage.to_rows(by_agent.read(session.provider, records, parsed).events), parsed.clock
        with transaction.atomic():
            lock_history(session.owner)
            store(session, parsed, rows, replace=True)
    Source.objects.filter(id=source.pk, offset=source.offset).update(state=state)


def _redate(session: Session) -> None:
    """Correct impossible timestamps among events that were sent as JSON."""
    events = storage.load(session.events.order_by("id"))
    if not all(first_possible([event.timestamp]) for event in events):
        redate(events, session.started_at)
        with transaction.atomic():
            storage.insert(session, storage.to_rows(events), replace=True)
            totals.recount(session)


def _starting_clock(clock: datetime | None, records: Sequence[Record]) -> datetime | None:
    """The time that a run of records starts from: where the last one ended, else its own first."""
    stamps = (as_time(record.get("timestamp") or record.get("startTime")) for record in records)
    return first_possible([clock]) or first_possible(stamps)


def open_session(origin: Origin, started_at: datetime) -> tuple[Session, bool]:
    """The session, made if need be, with its owner's other uploads held off until the transaction ends."""
    identity = {"owner": origin.owner, "provider": origin.provider, "sid": origin.sid}
    lock_history(origin.owner)
    for session in Session.objects.filter(**identity).select_related("project"):
        if session.project.ignored:
            raise Unwanted(f"Project {session.project} is ignored.")
        return session, False
    if Forgotten.objects.filter(**identity).exists():
        raise Unwanted(f"Session {origin.sid} was forgotten.")
    place = origin.place
    if (project := ensure_project(origin.owner, place)).ignored:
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


def store(session: Session, parsed: Parsed, rows: Sequence[storage.Row], replace: bool = False) -> int:
    newest = storage.newest_id()
    inserted = storage.insert(session, rows, replace)
    storage.insert_usage(session, parsed.usage.values())
    withdrawn = session.events.filter(key__in=parsed.withdrawn).delete()[0] if parsed.withdrawn else 0
    answered = []
    if parsed.results:
        waiting = session.events.filter(kind=Kind.TOOL, outcome=Outcome.PENDING, id__lte=newest)
        answered = [call for call in storage.load(waiting) if call.call_id in parsed.results]
    for call in answered:
        parsed.results[call.call_id].apply(call)
    storage.insert(session, storage.to_rows(answered), replace=True)

    own_title = next(
        (text for leaf, text in parsed.leaf_titles.items() if session.events.filter(uuid=leaf).exists()), ""
    )
    facts = {"title": parsed.title or own_title, "custom_title": parsed.custom_title, "headless": parsed.headless}
    if news := {name: value for name, value in facts.items() if value and value != getattr(session, name)}:
        Session.objects.filter(id=session.pk).update(**news, changed=True)
    if inserted or answered or withdrawn:
        totals.refresh(session, after=newest)
    return inserted

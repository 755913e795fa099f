"""Dating records, whose timestamps may be missing or wrong."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from sessions_app.transcripts.events import Event

EARLIEST = datetime(2010, 1, 1, tzinfo=UTC)  # before any coding agent, and after the dates that clocks reset to
_SKEW = timedelta(days=1)


def first_possible(stamps: Iterable[datetime | None]) -> datetime | None:
    """The first of `stamps` that can be true."""
    now = datetime.now(UTC)
    return next((stamp for stamp in stamps if stamp and EARLIEST <= stamp <= now), None)


def redate(events: Sequence[Event], started_at: datetime) -> None:
    """Correct the timestamps of a session's events that cannot be true."""
    now = datetime.now(UTC)
    clock = first_possible([*(event.timestamp for event in events), started_at]) or now
    for event in events:
        clock = event.timestamp = dated(event.timestamp, clock, now)


def dated(stamp: datetime | None, previous: datetime, now: datetime) -> datetime:
    """Return when a record was written: at its `stamp` if that can be true, else with the record before it.

    A stamp that lies ahead but follows on from the one before comes from a fast clock, and means now.
    """
    if stamp is None or stamp < EARLIEST:
        return previous
    if stamp <= now:
        return stamp
    return now if stamp - previous < _SKEW else previous

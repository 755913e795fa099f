"""Dating records, whose timestamps may be missing or wrong."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from sessions_app.transcripts.events import Event

EARLIEST = datetime(2010, 1, 1, tzinfo=UTC)  # before any coding agent, and after the dates that clocks reset to
_MAX_CLOCK_LEAD = timedelta(days=1)


def first_possible(timestamps: Iterable[datetime | None]) -> datetime | None:
    """Return the first timestamp that is neither too early nor in the future."""
    now = datetime.now(UTC)
    return next((timestamp for timestamp in timestamps if timestamp and EARLIEST <= timestamp <= now), None)


def correct_timestamps(events: Sequence[Event], started_at: datetime) -> None:
    """Give each of a session's events its `corrected_time`."""
    now = datetime.now(UTC)
    previous = first_possible([*(event.timestamp for event in events), started_at]) or now
    for event in events:
        event.timestamp = corrected_time(event.timestamp, previous, now)
        previous = event.timestamp


def corrected_time(timestamp: datetime | None, previous: datetime, now: datetime) -> datetime:
    """Return when a record was written: at its timestamp if that is possible, else with the record before it.

    A timestamp that is in the future, but soon after the previous record, comes from a fast clock and means now.
    """
    if timestamp is None or timestamp < EARLIEST:
        return previous
    if timestamp <= now:
        return timestamp
    return now if timestamp - previous < _MAX_CLOCK_LEAD else previous

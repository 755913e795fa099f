"""Events to rows and back. Rows are written with `executemany`, since the ORM takes twice as long over a history."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

import orjson
from django.db import connection
from django.db.models import Max, QuerySet

from sessions_app import models
from sessions_app.transcripts.events import Event
from sessions_app.transcripts.parsed import TokenCounts

Row = tuple[Any, ...]  # the values of `_EVENT_COLUMNS`

_EVENT_FIELDS = [field.name for field in fields(Event)]
_UNCONVERTED = [name for name in _EVENT_FIELDS if name not in ("timestamp", "detail", "tool_input", "inherited", "id")]
_EVENT_COLUMNS = (*_UNCONVERTED, "timestamp", "detail", "tool_input")
_USAGE_FIELDS = [field.name for field in fields(TokenCounts)]
_USAGE_COLUMNS = ("key", "timestamp", *_USAGE_FIELDS)


def to_rows(events: Sequence[Event]) -> list[Row]:
    """Return events as `insert` takes them. This is slow enough to do before the write transaction."""
    unconverted = attrgetter(*_UNCONVERTED)
    stored_time = _time_converter()
    return [
        (*unconverted(event), stored_time(event.timestamp), _json(event.detail), _json(event.tool_input))
        for event in events
    ]


def insert(session: models.Session, rows: Sequence[Row], replace: bool = False) -> int:
    """Store the rows that the session lacks, or with `replace` all of them. Return how many were written."""
    if not rows:
        return 0
    sql = _insert_sql("sessions_app_event", (*_EVENT_COLUMNS, "inherited", "session_id"))
    on_conflict = _update_sql(_EVENT_COLUMNS) if replace else "NOTHING"
    with connection.cursor() as cursor:
        cursor.executemany(
            f'{sql} ON CONFLICT ("key", session_id) DO {on_conflict}', [(*row, False, session.pk) for row in rows]
        )
        return int(cursor.rowcount)


def insert_usage(session: models.Session, requests: Mapping[str, tuple[Event, TokenCounts]]) -> None:
    """Store the tokens of each request, unless a higher count of them is stored already."""
    if not requests:
        return
    counts = attrgetter(*_USAGE_FIELDS)
    stored_time = _time_converter()
    rows = [
        (session.pk, request, event.key, stored_time(event.timestamp), *counts(usage))
        for request, (event, usage) in requests.items()
    ]
    sql = f"""
        {_insert_sql("sessions_app_usage", ("session_id", "message_id", *_USAGE_COLUMNS))}
        ON CONFLICT (session_id, message_id) DO {_update_sql(_USAGE_COLUMNS)}
        WHERE excluded.output_tokens >= sessions_app_usage.output_tokens
    """
    with connection.cursor() as cursor:
        cursor.executemany(sql, rows)


def newest_id() -> int:
    """Return the highest id of any stored event, or 0."""
    return int(models.Event.objects.aggregate(newest=Max("id", default=0))["newest"])


def load(rows: QuerySet[models.Event], tools: bool = True) -> list[Event]:
    """Return rows as plain events, in the queryset's order. Without `tools`, calls lack their input and output."""
    if tools:
        return [Event(*values) for values in rows.values_list(*_EVENT_FIELDS)]
    names = [name for name in _EVENT_FIELDS if name not in ("tool_input", "tool_output")]
    return [Event(**values) for values in rows.values(*names)]


def timeline(session: models.Session) -> list[Event]:
    """Return the events of a session's main conversation in the order written, without those that it inherited."""
    return load(session.events.own().main().order_by("id"))


def _insert_sql(table: str, columns: Sequence[str]) -> str:
    names = ", ".join(f'"{name}"' for name in columns)
    placeholders = ", ".join(["%s"] * len(columns))
    return f"INSERT INTO {table} ({names}) VALUES ({placeholders})"


def _update_sql(columns: Sequence[str]) -> str:
    return "UPDATE SET " + ", ".join(f'"{name}" = excluded."{name}"' for name in columns)


def _time_converter() -> Callable[[datetime], object]:
    """Return a function that gives a time as the database takes it. SQLite takes UTC as text, with no zone."""
    if connection.vendor == "sqlite":
        return lambda moment: moment.astimezone(UTC).isoformat(" ").removesuffix("+00:00")
    return lambda moment: moment


def _json(value: dict[str, Any]) -> str:
    return orjson.dumps(value).decode() if value else "{}"

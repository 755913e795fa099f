"""Events to rows and back. Plain SQL, as the ORM takes twice as long over a whole history."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

import orjson
from django.core.exceptions import EmptyResultSet
from django.db import connection, connections
from django.db.models import QuerySet

from sessions_app import models
from sessions_app.transcripts.events import Event
from sessions_app.transcripts.parsed import Usage

Row = tuple[Any, ...]
_FIELDS = [field.name for field in fields(Event)]
_JSON = ("detail", "tool_input")
_PLAIN = [name for name in _FIELDS if name not in ("timestamp", *_JSON, "inherited", "id")]
_COLUMNS = (*_PLAIN, "timestamp", *_JSON, "inherited", "session_id")
_INSERT = 'INSERT INTO sessions_app_event ("{}") VALUES ({}) ON CONFLICT ("key", session_id) DO '.format(
    '", "'.join(_COLUMNS), ", ".join(["%s"] * len(_COLUMNS))
)
_REPLACE = "UPDATE SET " + ", ".join(f'"{name}" = excluded."{name}"' for name in _COLUMNS[:-2])
_TOKENS = [field.name for field in fields(Usage)]
_USAGE = ("key", "timestamp", *_TOKENS)
_INSERT_USAGE = """
INSERT INTO sessions_app_usage (session_id, message_id, "{}") VALUES (%s, %s{})
ON CONFLICT (session_id, message_id) DO UPDATE SET {} WHERE excluded.output_tokens >= sessions_app_usage.output_tokens
""".format('", "'.join(_USAGE), ", %s" * len(_USAGE), ", ".join(f'"{name}" = excluded."{name}"' for name in _USAGE))


def to_rows(events: Sequence[Event]) -> list[Row]:
    """Done ahead of the write transaction."""
    plain, time = attrgetter(*_PLAIN), _time_adapter()
    return [(*plain(event), time(event.timestamp), _json(event.detail), _json(event.tool_input)) for event in events]


def insert(session: models.Session, rows: Sequence[Row], replace: bool = False) -> int:
    """Store the rows that the session lacks, and count them."""
    if not rows:
        return 0
    with connection.cursor() as cursor:
        cursor.executemany(_INSERT + (_REPLACE if replace else "NOTHING"), [(*row, False, session.pk) for row in rows])
        return int(cursor.rowcount)


def insert_usage(session: models.Session, usage: Iterable[tuple[Event, Usage]]) -> None:
    """Store what each reply used, unless a higher count of it is stored already."""
    tokens, time = attrgetter(*_TOKENS), _time_adapter()
    if rows := [(session.pk, one.message_id, one.key, time(one.timestamp), *tokens(used)) for one, used in usage]:
        with connection.cursor() as cursor:
            cursor.executemany(_INSERT_USAGE, rows)


def newest_id() -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT MAX(id) FROM sessions_app_event")
        return cursor.fetchone()[0] or 0


def load(rows: QuerySet[models.Event], tools: bool = True) -> list[Event]:
    """Rows as plain events, in the queryset's order. Without `tools`, calls lack their input and output."""
    try:
        sql, values = rows.values("id").query.sql_with_params()
    except EmptyResultSet:
        return []
    left_out = {} if tools else {"tool_input": "'{}'", "tool_output": "''"}
    columns = ", ".join(left_out.get(name, f'sessions_app_event."{name}"') for name in _FIELDS)
    with connection.cursor() as cursor:
        cursor.execute(sql.replace(" FROM ", f", {columns} FROM ", 1), values)
        events = [Event(*row[1:]) for row in cursor.fetchall()]
    for event in events:
        event.timestamp = event.timestamp.replace(tzinfo=UTC)
        event.tool_input, event.detail = orjson.loads(event.tool_input), orjson.loads(event.detail)  # type: ignore[arg-type]
    return events


def _time_adapter() -> Callable[[datetime], object]:
    """How the database takes a time. For SQLite this gives Django's own text, several times faster."""
    if connections["default"].vendor == "sqlite":
        return lambda moment: moment.astimezone(UTC).isoformat(" ")[:-6]
    return lambda moment: moment


def _json(value: dict[str, Any]) -> str:
    return orjson.dumps(value).decode() if value else "{}"


def timeline(session: models.Session) -> list[Event]:
    """The events of a session's main conversation in the order written, without those that it inherited."""
    return load(session.events.own().main().order_by("id"))

"""The index of passages' terms: FTS5 on SQLite, a tsvector under GIN on PostgreSQL.

The database fills and empties it as passages come and go (see the `search_indexes` migration). Terms come from
`terms.py`, so they hold nothing that either database would take for syntax.
"""

from collections.abc import Collection

from django.db import connection
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

_FTS5 = "SELECT rowid FROM learning_passage_index(%s)"
_TSVECTOR = "lexemes @@ %s::tsquery"
_TSVECTOR_WEIGHTS = f"SELECT session_id, SUM(weight) FROM learning_passage WHERE {_TSVECTOR} GROUP BY session_id"
# Left to itself, SQLite reads the passages' long rows, which takes twice as long.
_FTS5_WEIGHTS = f"""
SELECT session_id, SUM(weight) FROM learning_passage INDEXED BY passage_weights
WHERE id IN ({_FTS5}) GROUP BY session_id
"""


def holding(*terms: str) -> Q:
    """Returns a filter for the passages that have all of `terms`."""
    if connection.vendor == "postgresql":
        return Q(RawSQL(_TSVECTOR, [" & ".join(map(_query, terms))], BooleanField()))
    return Q(id__in=RawSQL(_FTS5, [" AND ".join(map(_query, terms))]))


def weights(term: str, sessions: Collection[int], prefix: bool = False) -> dict[int, float]:
    """Returns the summed weight of the passages that have `term`, for each of `sessions` that has any."""
    sql = _TSVECTOR_WEIGHTS if connection.vendor == "postgresql" else _FTS5_WEIGHTS
    with connection.cursor() as cursor:
        cursor.execute(sql, [_query(term, prefix)])
        return {session: weight for session, weight in cursor.fetchall() if session in sessions}


def purge() -> None:
    """Drops the terms of deleted passages, which the index otherwise keeps until it next tidies itself."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("INSERT INTO learning_passage_index(learning_passage_index) VALUES ('optimize')")
        elif not connection.in_atomic_block:
            cursor.execute("VACUUM (INDEX_CLEANUP ON) learning_passage")


def _query(term: str, prefix: bool = False) -> str:
    if connection.vendor == "postgresql":
        return f"'{term}':*" if prefix else f"'{term}'"
    return f'"{term}"*' if prefix else f'"{term}"'

"""The index of passages' terms: FTS5 on SQLite, a tsvector under GIN on PostgreSQL.

The database fills and empties it as passages come and go (see the `search_indexes` migration). Terms come from
`terms.py`, so they hold nothing that either would take for syntax.
"""

from collections.abc import Collection

from django.db import connection
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

_FTS5 = "SELECT rowid FROM learning_passage_index(%s)"
_TSVECTOR = "lexemes @@ %s::tsquery"
_WEIGHTS = "SELECT session_id, SUM(weight) FROM learning_passage {} GROUP BY session_id"


def holding(term: str) -> Q:
    """A filter for the passages with `term`."""
    if connection.vendor == "postgresql":
        return Q(RawSQL(_TSVECTOR, [_query(term)], BooleanField()))
    return Q(id__in=RawSQL(_FTS5, [_query(term)]))


def weights(term: str, sessions: Collection[int], prefix: bool = False) -> dict[int, float]:
    """For each of `sessions` that has `term`, the summed weight of the passages with it."""
    if connection.vendor == "postgresql":
        where = f"WHERE {_TSVECTOR}"
    else:  # left to itself, SQLite reads the long rows
        where = f"INDEXED BY passage_weights WHERE id IN ({_FTS5})"
    with connection.cursor() as cursor:
        cursor.execute(_WEIGHTS.format(where), [_query(term, prefix)])
        return {pk: weight for pk, weight in cursor.fetchall() if pk in sessions}


def purge() -> None:
    """Drop the terms of deleted passages, which the index otherwise keeps until it next tidies itself."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("INSERT INTO learning_passage_index(learning_passage_index) VALUES ('optimize')")
        elif not connection.in_atomic_block:
            cursor.execute("VACUUM (INDEX_CLEANUP ON) learning_passage")


def _query(term: str, prefix: bool = False) -> str:
    return f"'{term}'" + ":*" * prefix if connection.vendor == "postgresql" else f'"{term}"' + "*" * prefix

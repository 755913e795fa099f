"""The index of passages' terms: FTS5 on SQLite, a tsvector under GIN on PostgreSQL.

The database fills and empties it as passages come and go (see the `search_indexes` migration). Terms come from
`terms.py`, so they hold nothing that either would take for syntax.
"""

from collections.abc import Collection

import numpy as np
from django.db import connection
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

from learning.search import passage_table

_FTS5 = "SELECT rowid FROM learning_passage_index(%s)"
_TSVECTOR = "lexemes @@ %s::tsquery"
_WEIGHTS = f"SELECT session_id, SUM(weight) FROM learning_passage WHERE {_TSVECTOR} GROUP BY session_id"
_FOUND = "SELECT GROUP_CONCAT(rowid) FROM learning_passage_index(%s)"


def holding(*terms: str) -> Q:
    """A filter for the passages with all of `terms`."""
    if connection.vendor == "postgresql":
        return Q(RawSQL(_TSVECTOR, [" & ".join(map(_query, terms))], BooleanField()))
    return Q(id__in=RawSQL(_FTS5, [" AND ".join(map(_query, terms))]))


def weights(term: str, sessions: Collection[int], prefix: bool = False) -> dict[int, float]:
    """For each of `sessions` that has `term`, the summed weight of the passages with it."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_WEIGHTS, [_query(term, prefix)])
            return {pk: weight for pk, weight in cursor.fetchall() if pk in sessions}
        ids = passage_table.numbers(cursor.execute(_FOUND, [_query(term, prefix)]).fetchone()[0])
    table = passage_table.current(int(ids.max(initial=0)) + 1)
    sums = np.bincount(table.sessions[ids], table.hundredths[ids] / 100)
    found = np.flatnonzero(sums)
    return {pk: weight for pk, weight in zip(found.tolist(), sums[found].tolist(), strict=True) if pk in sessions}


def purge() -> None:
    """Drop the terms of deleted passages, which the index otherwise keeps until it next tidies itself."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("INSERT INTO learning_passage_index(learning_passage_index) VALUES ('optimize')")
        elif not connection.in_atomic_block:
            cursor.execute("VACUUM (INDEX_CLEANUP ON) learning_passage")


def _query(term: str, prefix: bool = False) -> str:
    return f"'{term}'" + ":*" * prefix if connection.vendor == "postgresql" else f'"{term}"' + "*" * prefix

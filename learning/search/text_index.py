"""The index of passages' terms: FTS5 on SQLite, a tsvector under GIN on PostgreSQL.

The database fills and empties it as passages come and go (see the `search_indexes` migration).
"""

from django.db import connection
from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL


def holding(term: str, prefix: bool = False) -> Q:
    """A filter for the passages with a term from `terms.py`, which is only ever letters and digits."""
    if connection.vendor == "postgresql":
        return Q(RawSQL("lexemes @@ %s::tsquery", [f"'{term}'" + ":*" * prefix], BooleanField()))
    return Q(id__in=RawSQL("SELECT rowid FROM learning_passage_index(%s)", [f'"{term}"' + "*" * prefix]))


def purge() -> None:
    """Drop the terms of deleted passages, which the index otherwise keeps until it next tidies itself."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("INSERT INTO learning_passage_index(learning_passage_index) VALUES ('optimize')")
        elif not connection.in_atomic_block:
            cursor.execute("VACUUM (INDEX_CLEANUP ON) learning_passage")

"""The sessions nearest a vector: a scan with NumPy on SQLite, an HNSW index of pgvector's on PostgreSQL."""

import heapq
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import FloatField, IntegerField, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

from learning.encoders.embeddings import Vectors
from learning.encoders.vectors import FULL, Precision, unpack
from learning.models.search import SessionVector
from sessions_app.models import Session

MAX_INDEXED = 4000  # dimensions that pgvector can index; longer vectors are scanned
_BATCH = 512
Row = TypeVar("Row", bound=tuple[Any, ...])


def cosines(rows: QuerySet[Any, Row], vector: Vectors, precision: Precision = FULL) -> Iterator[tuple[float, Row]]:
    """Yields the cosine of each row's first column, and the row. Only a batch is in memory at a time."""
    stream = rows.iterator(_BATCH)
    while batch := list(islice(stream, _BATCH)):
        matrix = unpack((row[0] for row in batch), precision)
        yield from zip((matrix @ vector).tolist(), batch, strict=True)


def nearest(
    rows: QuerySet[SessionVector], sessions: QuerySet[Session], vector: Vectors, limit: int
) -> list[tuple[int, float]]:
    """Returns the ids and cosines of the nearest of `sessions`. All `rows` must be from the model of `vector`."""
    if connection.vendor == "postgresql":
        return _nearest_by_index(rows.filter(session__in=sessions), vector, limit)
    # The cast keeps SQLite off the index of sessions: reading the vectors in their stored order is twice as fast.
    in_order = rows.alias(number=Cast("session", IntegerField())).filter(number__in=sessions.values("id"))
    return _nearest_by_scan(in_order, vector, limit)


def ensure_index(dimensions: int) -> None:
    """Makes pgvector's index for vectors of this length, the first time that one turns up."""
    if connection.vendor != "postgresql" or dimensions > MAX_INDEXED:
        return
    name = f"session_vectors_{dimensions}"
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s)", [name])
        if cursor.fetchone()[0] is None:
            cursor.execute("LOCK learning_sessionvector IN SHARE ROW EXCLUSIVE MODE")
            cursor.execute(
                f"CREATE INDEX IF NOT EXISTS {name} ON learning_sessionvector "
                f"USING hnsw ((vector::halfvec({dimensions})) halfvec_ip_ops) WHERE cardinality(vector) = {dimensions}"
            )


def _nearest_by_scan(rows: QuerySet[SessionVector], vector: Vectors, limit: int) -> list[tuple[int, float]]:
    found = cosines(rows.values_list("vector", "session"), vector)
    return [(pk, cosine) for cosine, (_, pk) in heapq.nlargest(limit, found, key=itemgetter(0))]


def _nearest_by_index(rows: QuerySet[SessionVector], vector: Vectors, limit: int) -> list[tuple[int, float]]:
    size = len(vector)
    distance = RawSQL(f"vector::halfvec({size}) <#> %s::halfvec", [str(vector.tolist())], FloatField())
    rows = rows.alias(size=RawSQL("cardinality(vector)", [])).filter(size=size)
    with transaction.atomic(), connection.cursor() as cursor:
        # Without this the index stops at its first 40 rows, of which the filters may leave none.
        cursor.execute("SET LOCAL hnsw.iterative_scan = strict_order")
        found = rows.annotate(distance=distance).order_by("distance").values_list("session_id", "distance")[:limit]
        return [(pk, -distance) for pk, distance in found]

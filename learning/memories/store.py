"""Observations between the database and plain data."""

from collections.abc import Iterable, Sequence

import numpy as np
from django.db.models import QuerySet

from learning import embeddings
from learning.memories.seen import PITFALL, Seen
from learning.models.memories import Evidence, Observation

MAX_LOADED = 6000  # the latest; clustering is quadratic, and a habit that matters recurs
_FIELDS = ("uuid", "timestamp", "kind", "text", "weight", "frustration", "key", "detail", "session_id")


def load(rows: QuerySet[Observation]) -> list[Seen]:
    """Oldest first. Another model's vectors are left out."""
    current, found = embeddings.model_name(), []
    latest = rows.order_by("-timestamp", "-uuid", "-text").values_list("model", "vector", *_FIELDS)
    for model, vector, *fields in latest[:MAX_LOADED]:
        found.append(seen := Seen(*fields))
        if vector and model == current:
            seen.vector = np.frombuffer(vector, np.float16).astype(np.float32)
    return found[::-1]


def embed(observations: Iterable[Seen]) -> None:
    """Failures are matched by their key, and need no vector."""
    wanted = [seen for seen in observations if seen.kind != PITFALL]
    if wanted and (model := embeddings.embedder()):
        texts = list(dict.fromkeys(seen.text for seen in wanted))
        vectors = dict(zip(texts, model.embed(texts), strict=True))
        for seen in wanted:
            seen.vector = vectors[seen.text]


def as_rows(observations: Sequence[Seen]) -> list[Observation]:
    model = embeddings.model_name()
    return [
        Observation(
            **{name: getattr(seen, name) for name in _FIELDS},
            model=model,
            vector=b"" if seen.vector is None else seen.vector.astype(np.float16).tobytes(),
        )
        for seen in observations
    ]


def as_evidence(observations: Iterable[Seen]) -> list[Evidence]:
    return [
        Evidence(session_id=seen.session_id, uuid=seen.uuid, quote=seen.text, timestamp=seen.timestamp)
        for seen in observations
    ]

"""Observations between the database and plain data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from learning.encoders import embeddings
from learning.encoders.embeddings import Vectors
from learning.encoders.vectors import HALF, embed_cached, pack, unpack
from learning.models.memories import Evidence
from learning.models.memories import Observation as StoredObservation

CORRECTION, PREFERENCE, DECISION, PITFALL = "correction", "preference", "decision", "pitfall"


@dataclass(slots=True, eq=False)
class Observation:
    """One thing said, or one failure, that may support a memory."""

    uuid: str
    timestamp: datetime
    kind: str
    text: str
    weight: float = 0
    frustration: float = 0
    key: str = ""
    detail: dict[str, Any] = field(default_factory=dict)  # of a failure
    session_id: int = 0
    project_id: int = 0
    vector: Vectors | None = None
    outright: bool = False  # it is worded as a rule, so saying it once is enough
    practices: Sequence[str] = ()  # the lines of those that it asks for
    prompt: str = ""  # equal for the same prompt sent again, which is no repeat


MAX_LOADED = 6000  # the latest; clustering is quadratic, and a habit that matters recurs
_FIELDS = ("uuid", "timestamp", "kind", "text", "weight", "frustration", "key", "detail", "session_id")
_KEPT_IN_DETAIL = ("outright", "practices", "prompt")  # they have no columns of their own


def load(rows: QuerySet[StoredObservation]) -> list[Observation]:
    """Oldest first. Another model's vectors are left out."""
    current, found = embeddings.embedder_name(), []
    latest = rows.order_by("-timestamp", "-uuid", "-text").values_list("model", "vector", *_FIELDS, "session__project")
    for model, vector, *fields in latest[:MAX_LOADED]:
        found.append(seen := Observation(*fields))
        for name in seen.detail.keys() & _KEPT_IN_DETAIL:
            setattr(seen, name, seen.detail.pop(name))
        if vector and model == current:
            seen.vector = unpack([vector], HALF)[0]
    return found[::-1]


def embed(observations: Iterable[Observation]) -> None:
    """Failures are matched by their key, and need no vector."""
    wanted = [seen for seen in observations if seen.kind != PITFALL]
    if wanted and (model := embeddings.embedder()):
        for seen, vector in zip(wanted, embed_cached(model, [seen.text for seen in wanted]), strict=True):
            seen.vector = vector


def as_rows(observations: Sequence[Observation]) -> list[StoredObservation]:
    model = embeddings.embedder_name()
    return [
        StoredObservation(
            **{name: getattr(seen, name) for name in _FIELDS if name != "detail"},
            detail=seen.detail | {name: value for name in _KEPT_IN_DETAIL if (value := getattr(seen, name))},
            model=model,
            vector=b"" if seen.vector is None else pack(seen.vector, HALF),
        )
        for seen in observations
    ]


def as_evidence(observations: Iterable[Observation]) -> list[Evidence]:
    return [
        Evidence(session_id=seen.session_id, uuid=seen.uuid, quote=seen.text, timestamp=seen.timestamp)
        for seen in observations
    ]

"""Observations as plain data, and their way to and from the database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet

from learning.encoders import embeddings
from learning.encoders.embeddings import Vectors
from learning.encoders.vectors import HALF, embed_cached, pack, unpack
from learning.memories.extract.forms import may_ask_for_something
from learning.models.memories import Evidence, StoredObservation

CORRECTION = "correction"
PREFERENCE = "preference"
DECISION = "decision"
PITFALL = "pitfall"

MAX_LOADED = 6000  # the latest; grouping them is quadratic, and a habit that matters recurs
_COLUMNS = ("uuid", "timestamp", "kind", "text", "form", "frustration", "prompt_hash", "key", "detail", "session_id")


@dataclass(slots=True, eq=False)
class Observation:
    """One clause of a typed turn, or one failure, that may support a memory. `StoredObservation` has the fields."""

    uuid: str
    timestamp: datetime
    kind: str
    text: str
    form: str = ""
    frustration: float = 0
    prompt_hash: str = ""
    key: str = ""
    detail: dict[str, Any] = field(default_factory=dict)
    session_id: int = 0
    project_id: int = 0
    vector: Vectors | None = None


def load(rows: QuerySet[StoredObservation]) -> list[Observation]:
    """Returns the latest of `rows`, oldest first. A vector that another embedder made is left out."""
    embedder = embeddings.embedder_name()
    latest = rows.order_by("-timestamp", "-uuid", "-text")
    found = []
    for row in latest.values("model", "vector", *_COLUMNS, project_id=F("session__project"))[:MAX_LOADED]:
        observation = Observation(**{name: row[name] for name in _COLUMNS}, project_id=row["project_id"])
        if row["vector"] and row["model"] == embedder:
            observation.vector = unpack([row["vector"]], HALF)[0]
        found.append(observation)
    return found[::-1]


def embed(observations: Iterable[Observation]) -> None:
    """Gives a vector to each clause that may ask for something. The rest are matched by words, and failures by key."""
    clauses = [one for one in observations if one.kind != PITFALL and may_ask_for_something(one.text, one.form)]
    for clause, vector in zip(clauses, vectors_of([one.text for one in clauses]), strict=True):
        clause.vector = vector


def vectors_of(texts: Sequence[str]) -> Sequence[Vectors | None]:
    """Returns each text's embedding, or None for each if there is no embedder."""
    if texts and (embedder := embeddings.embedder()):
        return embed_cached(embedder, texts)
    return [None] * len(texts)


def count_sessions(observations: Iterable[Observation]) -> int:
    """Returns in how many sessions they occurred. A prompt that was sent again to start over counts once."""
    prompts = {one.session_id: one.prompt_hash for one in observations}
    return len({prompt or session for session, prompt in prompts.items()})


def as_rows(observations: Sequence[Observation]) -> list[StoredObservation]:
    embedder = embeddings.embedder_name()
    return [
        StoredObservation(
            **{name: getattr(one, name) for name in _COLUMNS},
            model=embedder,
            vector=b"" if one.vector is None else pack(one.vector, HALF),
        )
        for one in observations
    ]


def as_evidence(observations: Iterable[Observation | StoredObservation]) -> list[Evidence]:
    return [
        Evidence(session_id=one.session_id, uuid=one.uuid, quote=one.text, timestamp=one.timestamp)
        for one in observations
    ]

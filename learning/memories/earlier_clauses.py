"""Finding what the person typed in a project's other sessions, quickly enough for the prompt hook."""

import re
import threading
from functools import lru_cache
from typing import NamedTuple

from learning.encoders import embeddings
from learning.encoders.embeddings import Vectors
from learning.encoders.vectors import HALF, unpack
from learning.memories.extract.forms import may_ask_for_something
from learning.memories.observations import MAX_LOADED, PITFALL
from learning.models.memories import StoredObservation
from learning.text.similarity import SimilarityIndex
from sessions_app.models import Project

REPEAT = 0.45  # the least likeness, as `SimilarityIndex` measures it, of a clause and its repeat
BATCH = 400  # clauses that are indexed at a time, and so the most that a prompt waits for
MAX_PROJECTS = 4  # whose indexes a process keeps

_ENDINGS = re.compile("[\u3040-\u309f]{3,}")  # Japanese grammar, which any two requests share: "してください"


class Clause(NamedTuple):
    """The part of a `StoredObservation` that is needed to count and quote it."""

    id: int
    session_id: int
    uuid: str
    text: str
    prompt_hash: str


class EarlierClauses:
    """The latest clauses that a project's owner typed, indexed by likeness. The index grows as sessions do."""

    def __init__(self, project_id: int, owner_id: int, embedder: str) -> None:
        rows = StoredObservation.objects.filter(session__project=project_id, session__owner=owner_id)
        self._rows = rows.exclude(kind=PITFALL)
        self._embedder = embedder
        self._lock = threading.Lock()
        self._index = SimilarityIndex[int]()
        self._indexed: set[int] = set()

    def index_more(self) -> bool:
        """Indexes a batch of the clauses that are new, latest first. Returns whether more are left."""
        stored = set(self._rows.order_by("-timestamp").values_list("id", flat=True)[:MAX_LOADED])
        with self._lock:
            if len(self._indexed - stored) > BATCH:  # so many are gone that they would crowd out the rest
                self._index = SimilarityIndex[int]()
                self._indexed = set()
            missing = sorted(stored - self._indexed, reverse=True)
            batch = StoredObservation.objects.filter(id__in=missing[:BATCH])
            for pk, text, form, model, packed in batch.values_list("id", "text", "form", "model", "vector"):
                if may_ask_for_something(text, form):
                    vector = unpack([bytes(packed)], HALF)[0] if packed and model == self._embedder else None
                    self._index.add(_ENDINGS.sub(" ", text), vector, pk)
                self._indexed.add(pk)
        return len(missing) > BATCH

    def index_all(self) -> None:
        while self.index_more():
            pass

    def like(self, text: str, vector: Vectors | None, sid: str) -> list[Clause]:
        """Returns the clauses that `text` repeats, closest first, leaving out those of the session `sid`."""
        with self._lock:
            ids = [pk for pk, _ in self._index.near(_ENDINGS.sub(" ", text), vector, REPEAT)]
        # Read again, so that nothing from a forgotten session is ever returned.
        rows = self._rows.filter(id__in=ids).exclude(session__sid=sid)
        found = map(Clause._make, rows.values_list(*Clause._fields))
        return sorted(found, key=lambda clause: ids.index(clause.id))


def earlier_clauses(project: Project) -> EarlierClauses:
    return clause_index(project.pk, project.owner_id, embeddings.embedder_name())


clause_index = lru_cache(MAX_PROJECTS)(EarlierClauses)

"""Embedding a session's chunks, and reducing each kind to one vector."""

from collections.abc import Mapping, Sequence

import numpy as np
from django.db import transaction
from numpy.typing import NDArray

from learning import embeddings
from learning.embeddings import Embedder, Vectors
from learning.models.search import ChunkVector, SessionVector
from learning.search import vector_index
from learning.search.chunks import Chunk, chunks_of
from sessions_app.models import Session
from sessions_app.transcripts.identity import event_key
from sessions_app.transcripts.turns import Turn

STORED = np.float16  # of chunks' vectors, which are many
Stored = NDArray[np.float16]
# Tokens kept of each side of a turn. The local model costs CPU by the token; an endpoint is given more.
LOCAL_TOKENS, REMOTE_TOKENS = 48, 256


def update(session: Session, turns: Sequence[Turn]) -> None:
    """What this model has embedded for this session is not embedded again."""
    if not (model := embeddings.embedder()):
        return
    chunks = chunks_of(turns, REMOTE_TOKENS if isinstance(model, embeddings.RemoteEmbedder) else LOCAL_TOKENS)
    wanted = {event_key(model.name, chunk.kind.value, chunk.uuid, chunk.text): chunk for chunk in chunks}
    rows = ChunkVector.objects.filter(session=session)
    stored = dict(rows.values_list("key", "vector"))
    if stored.keys() == wanted.keys():
        return
    known = {wanted[key].text: np.frombuffer(stored[key], STORED) for key in stored.keys() & wanted.keys()}
    vectors = _embed(model, chunks, known)
    kinds = sorted({chunk.kind for chunk in chunks})
    means = {kind: _mean([chunk for chunk in chunks if chunk.kind == kind], vectors) for kind in kinds}
    new = [
        ChunkVector(
            session=session,
            key=key,
            kind=chunk.kind,
            model=model.name,
            uuid=chunk.uuid,
            vector=vectors[chunk.text].tobytes(),
        )
        for key, chunk in wanted.items()
        if key not in stored
    ]
    if means:
        vector_index.prepare(len(means[kinds[0]]))
    with transaction.atomic():
        rows.filter(key__in=stored.keys() - wanted.keys()).delete()
        ChunkVector.objects.bulk_create(new)
        SessionVector.objects.filter(session=session).delete()
        SessionVector.objects.bulk_create(
            SessionVector(session=session, kind=kind, model=model.name, vector=mean.tobytes())
            for kind, mean in means.items()
        )


def _embed(model: Embedder, chunks: Sequence[Chunk], known: Mapping[str, Stored]) -> dict[str, Stored]:
    """By text."""
    texts = sorted({chunk.text for chunk in chunks if not chunk.parts} - known.keys())
    vectors = {**known, **dict(zip(texts, model.embed(texts).astype(STORED), strict=True))}
    for chunk in chunks:
        if chunk.text not in vectors:
            vectors[chunk.text] = _mean(chunk.parts, vectors).astype(STORED)
    return vectors


def _mean(chunks: Sequence[Chunk], vectors: Mapping[str, Stored]) -> Vectors:
    rows = np.array([vectors[chunk.text] for chunk in chunks], np.float32)
    return embeddings.normalise([np.average(rows, axis=0, weights=[chunk.tokens for chunk in chunks])]).ravel()

"""Embedding a session's chunks, and reducing them to one vector for the whole."""

from collections.abc import Mapping, Sequence

import numpy as np
from django.db import transaction

from learning.encoders import embeddings
from learning.encoders.embeddings import Embedder, Vectors
from learning.encoders.vectors import FULL, HALF, embed_cached, pack, unpack
from learning.models.search import ChunkKind, ChunkVector, SessionVector
from learning.search import vector_index
from learning.search.chunks import TextChunk, chunks_of
from sessions_app.models import Session
from sessions_app.transcripts.identity import event_key
from sessions_app.transcripts.turns import Turn

# Tokens kept of each side of a turn. The local model costs CPU by the token; an endpoint is given more.
LOCAL_TOKENS, REMOTE_TOKENS = 48, 256


def update(session: Session, turns: Sequence[Turn]) -> None:
    """Bring the session's vectors up to date, embedding only the chunks that this embedder has not."""
    if not (model := embeddings.embedder()):
        return
    chunks = chunks_of(turns, REMOTE_TOKENS if isinstance(model, embeddings.RemoteEmbedder) else LOCAL_TOKENS)
    wanted = {event_key(model.name, chunk.kind.value, chunk.uuid, chunk.text): chunk for chunk in chunks}
    rows = ChunkVector.objects.filter(session=session)
    stored = dict(rows.values_list("key", "vector"))
    if stored.keys() == wanted.keys():
        return
    known = {wanted[key].text: unpack([bytes(stored[key])], HALF)[0] for key in stored.keys() & wanted.keys()}
    vectors = _embed(model, chunks, known)
    combined = [chunk for chunk in chunks if chunk.kind == ChunkKind.COMBINED]
    mean = _mean(combined, vectors) if combined else None
    new = [
        ChunkVector(
            session=session,
            key=key,
            kind=chunk.kind,
            model=model.name,
            uuid=chunk.uuid,
            vector=pack(vectors[chunk.text], HALF),
        )
        for key, chunk in wanted.items()
        if key not in stored
    ]
    if mean is not None:
        vector_index.ensure_index(len(mean))
    with transaction.atomic():
        rows.filter(key__in=stored.keys() - wanted.keys()).delete()
        ChunkVector.objects.bulk_create(new)
        SessionVector.objects.filter(session=session).delete()
        if mean is not None:
            SessionVector.objects.create(
                session=session, kind=ChunkKind.COMBINED, model=model.name, vector=pack(mean, FULL)
            )


def _embed(model: Embedder, chunks: Sequence[TextChunk], known: Mapping[str, Vectors]) -> dict[str, Vectors]:
    """Each chunk's vector, by its text."""
    texts = [chunk.text for chunk in chunks if not chunk.parts]
    vectors = {**known, **dict(zip(texts, embed_cached(model, texts, known), strict=True))}
    for chunk in chunks:
        if chunk.text not in vectors:
            vectors[chunk.text] = _mean(chunk.parts, vectors)
    return vectors


def _mean(chunks: Sequence[TextChunk], vectors: Mapping[str, Vectors]) -> Vectors:
    # Rounded as they are stored, so that a session indexed as it grows ends as if indexed whole.
    rows = unpack((pack(vectors[chunk.text], HALF) for chunk in chunks), HALF)
    return embeddings.normalise([np.average(rows, axis=0, weights=[chunk.tokens for chunk in chunks])]).ravel()

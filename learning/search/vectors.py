"""Embedding a session's chunks, and reducing each kind to one vector."""

from collections.abc import Sequence

import numpy as np
from django.db import transaction

from learning import embeddings
from learning.models.search import ChunkVector, SessionVector
from learning.search import vector_index
from learning.search.chunks import Chunk
from sessions_app.models import Session
from sessions_app.transcripts.identity import event_key

STORED = np.float16  # of chunks' vectors, which are many


def update(session: Session, chunks: Sequence[Chunk]) -> None:
    """Text that has been embedded for this session, by this model, is not embedded again."""
    if not (model := embeddings.embedder()):
        return
    rows = ChunkVector.objects.filter(session=session)
    stored = {row.key: row for row in rows.all()}
    wanted = {event_key(model.name, chunk.kind.value, chunk.uuid, chunk.text): chunk for chunk in chunks}
    if stored.keys() == wanted.keys():
        return
    texts = list({chunk.text for key, chunk in wanted.items() if key not in stored})
    blobs = {text: row.astype(STORED).tobytes() for text, row in zip(texts, model.embed(texts), strict=True)}
    now = [
        stored.get(key)
        or ChunkVector(
            session=session,
            key=key,
            kind=chunk.kind,
            model=model.name,
            uuid=chunk.uuid,
            tokens=chunk.tokens,
            vector=blobs[chunk.text],
        )
        for key, chunk in wanted.items()
    ]
    means = {kind: _mean([row for row in now if row.kind == kind]) for kind in sorted({row.kind for row in now})}
    for size in {len(mean) for mean in means.values()}:
        vector_index.prepare(size)
    with transaction.atomic():
        rows.exclude(id__in=[row.pk for row in now if row.pk]).delete()
        ChunkVector.objects.bulk_create(row for row in now if not row.pk)
        SessionVector.objects.filter(session=session).delete()
        SessionVector.objects.bulk_create(
            SessionVector(session=session, kind=kind, model=model.name, vector=mean.tobytes())
            for kind, mean in means.items()
        )


def _mean(rows: Sequence[ChunkVector]) -> embeddings.Vectors:
    weights = np.array([row.tokens for row in rows])
    total = weights @ vector_index.unpack((bytes(row.vector) for row in rows), STORED)
    return embeddings.normalise([total]).ravel()

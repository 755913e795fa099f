"""Embedding a session's chunks, and reducing them to one vector for the whole session."""

from collections.abc import Mapping, Sequence

import numpy as np
from django.db import transaction

from learning.encoders import embeddings
from learning.encoders.embeddings import Embedder, Vectors
from learning.encoders.vectors import FULL, HALF, pack, unpack
from learning.models.search import ChunkKind, ChunkVector, SessionVector
from learning.search import vector_index
from learning.search.chunks import MAX_TURNS, TextChunk, chunks_of
from sessions_app.ingest import storage
from sessions_app.models import Session
from sessions_app.transcripts.events import Author, Kind, event_key
from sessions_app.transcripts.turns import Turn, split_turns

VERSION = 1
FIRST_TURNS = 3
# Tokens kept of each side of a turn. The local model costs CPU by the token; an endpoint is given more.
LOCAL_TOKENS = 32
REMOTE_TOKENS = 256


def run(session: Session) -> None:
    """Brings the session's vectors up to date. Chunks that this model has already embedded are kept."""
    if not (model := embeddings.embedder()):
        return
    token_limit = REMOTE_TOKENS if isinstance(model, embeddings.RemoteEmbedder) else LOCAL_TOKENS
    chunks = chunks_of(_turns(session), token_limit)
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
            SessionVector.objects.create(session=session, model=model.name, vector=pack(mean, FULL))


def reset(session: Session) -> None:
    ChunkVector.objects.filter(session=session).delete()


def _turns(session: Session) -> list[Turn]:
    """Returns the turns that chunks are made of: the first few, for the goal, and the last ones."""
    rows = session.events.own().main().exclude(kind__in=(Kind.THINKING, Kind.SNAPSHOT)).order_by("id")
    if session.user_messages > FIRST_TURNS + MAX_TURNS:
        typed = list(rows.filter(kind=Kind.PROMPT, author=Author.PERSON).values_list("id", flat=True))
        if middle := typed[FIRST_TURNS:-MAX_TURNS]:
            rows = rows.exclude(id__gte=middle[0], id__lt=typed[-MAX_TURNS])
    return split_turns(storage.load(rows, tools=False))


def _embed(model: Embedder, chunks: Sequence[TextChunk], known: Mapping[str, Vectors]) -> dict[str, Vectors]:
    """Returns each chunk's vector by its text, embedding only the texts that are not `known`."""
    unknown = [chunk for chunk in chunks if chunk.text not in known]
    texts = sorted({part.text for chunk in unknown for part in chunk.parts or [chunk]} - known.keys())
    vectors = dict(known)
    if texts:
        vectors.update(zip(texts, model.embed(texts, exact=False), strict=True))
    for chunk in chunks:
        if chunk.text not in vectors:
            vectors[chunk.text] = _mean(chunk.parts, vectors)
    return vectors


def _mean(chunks: Sequence[TextChunk], vectors: Mapping[str, Vectors]) -> Vectors:
    # Rounded as they are stored, so that a session indexed as it grows ends as if indexed whole.
    rows = unpack((pack(vectors[chunk.text], HALF) for chunk in chunks), HALF)
    return embeddings.normalise([np.average(rows, axis=0, weights=[chunk.tokens for chunk in chunks])]).ravel()

"""Storing vectors as bytes, and embedding a text only once."""

import threading
from collections.abc import Iterable, Sequence

import numpy as np

from learning.encoders.embeddings import Embedder, Vectors

Precision = type[np.floating]
HALF: Precision = np.float16  # for chunks and observations, which are many
FULL: Precision = np.float32  # for whole sessions, which pgvector indexes
MAX_CACHED = 2048

_cached: dict[tuple[str, str], Vectors] = {}  # by embedder and text
_caching = threading.Lock()


def pack(vector: Vectors, precision: Precision) -> bytes:
    return vector.astype(precision).tobytes()


def unpack(blobs: Iterable[bytes], precision: Precision) -> Vectors:
    """Return a matrix with a row for each blob."""
    rows = list(blobs)
    return np.frombuffer(b"".join(rows), precision).reshape(len(rows), -1 if rows else 0).astype(np.float32, copy=False)


def embed_cached(embedder: Embedder, texts: Sequence[str]) -> list[Vectors]:
    """Return a vector for each text, reusing those that this process has embedded lately."""
    found = {text: vector for text in texts if (vector := _cached.get((embedder.name, text))) is not None}
    missing = sorted(set(texts) - found.keys())
    if missing:
        found.update(zip(missing, embedder.embed(missing), strict=True))
    with _caching:
        if len(_cached) > MAX_CACHED:
            _cached.clear()
        _cached.update({(embedder.name, text): found[text] for text in missing})
    return [found[text] for text in texts]

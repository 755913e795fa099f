"""Texts to unit vectors, by a local model or an OpenAI-compatible endpoint."""

import threading
import time
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from learning.encoders.openai_client import connect
from sessions_app.transcripts import llm_tokens

Vectors = NDArray[np.float32]  # one row for each text
NO_MODEL = "words"  # stands for the model's name when there is none
_BATCH = 8  # texts
_MAX_PADDING = 8  # tokens added to the shortest text of a batch
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
# The similarity thresholds were set with this revision.
_REVISIONS = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}


class Embedder(Protocol):
    name: str  # stored beside every vector: those of different models cannot be compared
    max_tokens: int  # of one text; the rest is cut off

    def embed(self, texts: Sequence[str], exact: bool = True) -> Vectors:
        """Return a unit vector for each text. Without `exact`, texts are batched: faster, but slightly different."""


class LocalEmbedder:
    max_tokens = 256

    def __init__(self, name: str, tokenizer: Path, weights: Path) -> None:
        self.name = name
        self._tokenizer_file = tokenizer
        self._weights_file = weights
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None
        self._used_at = 0.0

    def unload(self, idle_seconds: float) -> bool:
        """Drop the model if it has gone unused that long, and return whether it did. The next text loads it again."""
        with self._lock:
            if self._loaded is None or time.monotonic() - self._used_at < idle_seconds:
                return False
            self._loaded = None
            return True

    def _load(self) -> tuple[Any, Any]:
        """Return the tokenizer and the model."""
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self._tokenizer_file))
        tokenizer.enable_truncation(self.max_tokens)
        tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        return tokenizer, onnxruntime.InferenceSession(str(self._weights_file), options, ["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str], exact: bool = True) -> Vectors:
        with self._lock:
            self._loaded = self._loaded or self._load()
            self._used_at = time.monotonic()
            tokenizer, model = self._loaded
        encoded = [tokenizer.encode(text[: self.max_tokens * 12]).ids for text in texts]
        rows: dict[int, Vectors] = {}
        for batch in _batches_by_length(encoded, 1 if exact else _BATCH):
            ids = np.zeros((len(batch), len(encoded[batch[-1]])), np.int64)
            mask = np.zeros_like(ids)
            for row, at in enumerate(batch):
                ids[row, : len(encoded[at])] = encoded[at]
                mask[row, : len(encoded[at])] = 1
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            output = model.run(None, {one.name: inputs[one.name] for one in model.get_inputs()})[0]
            rows |= {at: output[row, : len(encoded[at])].mean(axis=0) for row, at in enumerate(batch)}
        return normalise([rows[at] for at in range(len(texts))])


def _batches_by_length(encoded: Sequence[Sequence[int]], size: int) -> list[list[int]]:
    """Return the indexes of the texts, shortest first, in batches that need little padding."""
    batches: list[list[int]] = []
    for at in sorted(range(len(encoded)), key=lambda at: len(encoded[at])):
        if not batches or len(batches[-1]) == size or len(encoded[at]) > len(encoded[batches[-1][0]]) + _MAX_PADDING:
            batches.append([])
        batches[-1].append(at)
    return batches


class RemoteEmbedder:
    max_tokens = 7500
    MAX_TEXTS = 100  # Gemini's limit
    MAX_REQUEST_TOKENS = 250_000

    def __init__(self, name: str, url: str, api_key: str) -> None:
        self.name = name
        self._url = url
        self._api_key = api_key

    @cached_property
    def _client(self) -> Any:
        return connect(self._url, self._api_key).with_options(timeout=60, max_retries=2)

    def embed(self, texts: Sequence[str], exact: bool = True) -> Vectors:
        rows = []
        for batch in self._batches(texts):
            reply = self._client.embeddings.create(model=self.name, input=batch, encoding_format="float")
            rows += [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]  # Gemini omits 0
        if len(rows) != len(texts):
            raise ValueError(f"{self._url} answered {len(rows)} vectors for {len(texts)} texts.")
        return normalise(rows)

    def _batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        used = 0
        for text in texts:
            cut = llm_tokens.head(text, self.max_tokens, llm_tokens.EMBEDDING) or " "
            size = llm_tokens.count(cut, llm_tokens.EMBEDDING)
            if len(batch) == self.MAX_TEXTS or used + size > self.MAX_REQUEST_TOKENS:
                yield batch
                batch = []
                used = 0
            batch.append(cut)
            used += size
        if batch:
            yield batch


def embedder() -> Embedder | None:
    """Return the configured model, or None if it is not on disk. Callers then compare words instead."""
    try:
        return _find_embedder(settings.EMBEDDING_MODEL, settings.EMBEDDING_URL, settings.EMBEDDING_API_KEY)
    except FileNotFoundError:
        return None


def embedder_name() -> str:
    model = embedder()
    return model.name if model else NO_MODEL


def normalise(rows: Any) -> Vectors:
    """Return the rows scaled to unit length."""
    vectors = np.asarray(rows, dtype=np.float32).reshape(len(rows), -1 if len(rows) else 0)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), dtype=np.float32)


def can_run_locally() -> bool:
    """Return whether ONNX Runtime is installed. It has no release for an Intel Mac with Python 3.14."""
    return find_spec("onnxruntime") is not None


def fetch_model() -> None:
    """Download the local model. Never called in a request."""
    if embedder() is None and can_run_locally() and not _is_folder(settings.EMBEDDING_MODEL):
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils.tqdm import tqdm

        tqdm.monitor_interval = 0  # its thread would outlive the download, and an import forks only with none
        for name in _FILES:
            hf_hub_download(
                settings.EMBEDDING_MODEL, name, revision=_REVISIONS.get(settings.EMBEDDING_MODEL), token=False
            )


@cache
def _find_embedder(name: str, url: str, api_key: str) -> Embedder:
    if url:
        return RemoteEmbedder(name, url, api_key)
    if _is_folder(name):
        folder = settings.DATA_DIR / Path(name).expanduser()
        found = [folder / _FILES[0], *folder.rglob("model_quantized.onnx"), *folder.rglob("*.onnx")][:2]
    else:
        from huggingface_hub import try_to_load_from_cache

        cached = (try_to_load_from_cache(name, file, revision=_REVISIONS.get(name)) for file in _FILES)
        found = [Path(path) for path in cached if isinstance(path, str)]
    if len(found) < 2 or not all(path.is_file() for path in found) or not can_run_locally():
        raise FileNotFoundError(name)
    return LocalEmbedder(name, *found)


def _is_folder(name: str) -> bool:
    """Return whether `name` is a path, and not a name on Hugging Face. A relative path starts at the data folder."""
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    try:
        validate_repo_id(name)
    except HFValidationError:
        return True
    return bool((settings.DATA_DIR / name).is_dir())

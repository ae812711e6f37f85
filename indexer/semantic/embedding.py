"""Computing and storing the vectors that are missing."""

from collections.abc import Sequence
from itertools import islice
from typing import Protocol

import numpy as np

from indexer.db.index import Index, Progress
from indexer.semantic.backlog import Backlog, waiting_windows
from indexer.semantic.bert import Floats
from indexer.semantic.model_files import ModelError
from indexer.semantic.store import open_store

# Each batch is committed, so this is all that a kill can lose.
_BATCH = 32


class Embedder(Protocol):
    def embed(self, texts: Sequence[str], *, query: bool = False) -> Floats:
        """Return a row per text, of any length."""


def unit_vectors(vectors: Floats) -> Floats:
    if not np.isfinite(vectors).all():
        raise ModelError("The model gave a vector that is not a number. Name another in `embed.model`.")
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-20), np.float32)


def quantised(keys: Sequence[int], vectors: Floats) -> list[tuple[int, float, bytes]]:
    """Round to a byte per number: a quarter of the memory, and a cosine moves by about a thousandth."""
    vectors = unit_vectors(vectors)
    scales = np.maximum(np.abs(vectors).max(1), 1e-20) / 127
    codes = np.rint(vectors / scales[:, None]).astype(np.int8)
    return [(key, float(scale), code.tobytes()) for key, scale, code in zip(keys, scales, codes, strict=True)]


def embed_backlog(
    index: Index, file: str, model: str, embedder: Embedder, work: Backlog, progress: Progress | None = None
) -> int:
    """Embed the waiting windows, and return how many got a vector."""
    windows, done = waiting_windows(index, file, work), 0
    while batch := list(islice(windows, _BATCH)):
        vectors = embedder.embed([window.text for window in batch])
        with open_store(file) as store:
            store.add(model, quantised([window.key for window in batch], vectors))
        done += len(batch)
        if progress:
            progress("Embedding", done, len(work.waiting))
    return done

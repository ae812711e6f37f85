"""From the `embed.*` settings to an embedder and a reranker. Needs the `semantic` extra."""

import sys
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from indexer.errors import MemkitError
from indexer.semantic.bert import Floats
from indexer.semantic.embedding import Embedder
from indexer.semantic.local_models import CrossEncoder, LocalEmbedder
from indexer.semantic.model_files import ModelError, fingerprint, is_folder_name, model_folder
from memkit.llm.exchange import RejectedError, TooLongError
from memkit.llm.http import Endpoint, key_headers, with_route
from memkit.workspace.workspace import Workspace

SHORT_NAMES = {
    "english": "Xenova/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

_ENDPOINT_SECONDS = 120.0


class Choice(NamedTuple):
    """The embedding model that the settings name, not yet loaded."""

    workspace: Workspace
    name: str
    identity: str  # vectors are kept under it
    is_remote: bool

    def load(self, *, download: bool) -> Embedder:
        if self.is_remote:
            return EndpointEmbedder(self.workspace, self.name)
        folder = model_folder(self.name, download=download, notify=self.workspace.notify)
        return _local_embedder(folder, self.name, self.identity)


def choose_embedder(workspace: Workspace) -> Choice:
    name, url = (workspace.settings[key].strip() for key in ("embed.model", "embed.url"))
    if url:
        if not name:
            raise ModelError("`embed.url` needs a model's name. Run `memkit config set embed.model NAME`.")
        # By name alone: the model is the same when its server moves, and an address may hold a password.
        return Choice(workspace, name, f"endpoint {name}", is_remote=True)
    name = SHORT_NAMES.get(name or "english", name)
    identity = f"folder {fingerprint(model_folder(name))}" if is_folder_name(name) else f"hub {name}"
    return Choice(workspace, name, identity, is_remote=False)


def reranker(workspace: Workspace) -> CrossEncoder:
    name = workspace.settings["embed.reranker"].strip() or DEFAULT_RERANKER
    return _cross_encoder(model_folder(name, download=True, notify=workspace.notify), name)


@lru_cache(maxsize=1)
def _local_embedder(folder: Path, name: str, identity: str) -> LocalEmbedder:
    return LocalEmbedder(folder, name)


_cross_encoder = lru_cache(maxsize=1)(CrossEncoder)


class EndpointEmbedder:
    """An OpenAI-compatible `/embeddings` address. Only redacted text goes out."""

    def __init__(self, workspace: Workspace, model: str) -> None:
        self._workspace, self._model = workspace, model
        self._key: str = workspace.settings["embed.key"].strip()
        self._url = workspace.settings["embed.url"].strip()
        self._most_texts = sys.maxsize  # in one request

    @cached_property
    def _endpoint(self) -> Endpoint:
        address, headers = with_route(self._url, "/embeddings"), key_headers(self._url, self._key)
        return Endpoint(address, headers, _ENDPOINT_SECONDS, self._workspace.notify)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Floats:
        """Return a vector for each text. If the server rejects so many at once, it gets half as many."""
        if len(texts) > (most := self._most_texts):
            return np.vstack(
                [self.embed(texts[start : start + most]) for start in range(0, len(texts), most)]
            )
        redact = self._workspace.redactor.redact
        try:
            answer = self._endpoint.post({"model": self._model, "input": [redact(text) for text in texts]})
        except MemkitError as error:
            if isinstance(error, RejectedError | TooLongError) and len(texts) > 1:
                self._most_texts = len(texts) // 2
                return self.embed(texts)
            raise ModelError(self._reworded(str(error))) from None
        try:
            rows = sorted(answer["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
        except (LookupError, TypeError, ValueError, AttributeError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise ModelError(f"{self._endpoint.host} did not send a vector for each text. Check `embed.url`.")
        return vectors

    def _reworded(self, message: str) -> str:
        """Return the message with `embed.*` settings in place of the language model's."""
        for advice in ("Raise `llm.timeout`.", "Lower `llm.context_tokens`."):
            message = message.replace(advice, "Try again, or name another model.")
        message = message.replace("`llm.", "`embed.")
        return message.replace(self._key, "…") if len(self._key) >= 8 else message

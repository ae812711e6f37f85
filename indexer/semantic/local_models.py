"""Embedding models and cross-encoders that run in this process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from indexer.semantic.bert import Floats
from indexer.semantic.model_files import ModelError, first_line, read_json
from indexer.semantic.networks import Network, load_network, torch_network

_POOLINGS: dict[str, Callable[[Floats], Any]] = {
    "mean": lambda states: states.mean(0),
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
}
_PLAIN_MODULES = ("Transformer", "Pooling", "Normalize")


class LocalEmbedder:
    """An embedding model in a folder. Its `name` tells the conventions that its files do not state."""

    def __init__(self, folder: Path, name: str) -> None:
        self._name = name
        with _as_model_error(name):
            family = f"{name} {read_json(folder / 'config.json').get('_name_or_path', '')}".lower()
            self._query_prefix, self._passage_prefix = _prefixes(folder, family)
            self._encode = _encoder(folder, name, family)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> Floats:
        prefix = self._query_prefix if query else self._passage_prefix
        with _as_model_error(self._name):
            return np.array(self._encode([prefix + text for text in texts]), np.float32)


class CrossEncoder:
    def __init__(self, folder: Path, name: str) -> None:
        self._name = name
        with _as_model_error(name):
            self._predict = load_network(folder, name, pairs=True)

    def relevance(self, question: str, texts: Sequence[str]) -> list[float]:
        """Return the log-odds that each text answers `question`."""
        with _as_model_error(self._name):
            outputs = [np.ravel(output) for output in self._predict([(question, text) for text in texts])]
        if any(len(logits) > 2 for logits in outputs):
            raise ModelError(f"{self._name} is not a cross-encoder. Correct `embed.reranker`.")
        return [float(logits[0] if len(logits) == 1 else logits[1] - logits[0]) for logits in outputs]


@contextmanager
def _as_model_error(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # three runtimes, and none has a base class for its errors
        raise ModelError(
            f"The model {name} cannot be run ({first_line(error)}). Fetch it again, or name another."
        ) from None


def _prefixes(folder: Path, family: str) -> tuple[str, str]:
    """Return what the model was trained to see before a query, and before a passage."""
    prompts = read_json(folder / "config_sentence_transformers.json").get("prompts") or {}
    if any(prompts.values()):
        return prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""
    if any(f"e5-{size}" in family for size in ("small", "base", "large")):
        return "query: ", "passage: "
    return ("search_query: ", "search_document: ") if "nomic-embed" in family else ("", "")


def _pooling(folder: Path, family: str) -> str:
    stated = read_json(folder / "1_Pooling" / "config.json")
    chosen = [key.split("_")[2] for key, on in stated.items() if key.startswith("pooling_mode_") and on]
    usual = "cls" if "bge-" in family or "arctic-embed" in family else "mean"
    return str(stated.get("pooling_mode") or "+".join(chosen) or usual)


def _encoder(folder: Path, name: str, family: str) -> Network:
    pool = _POOLINGS.get(_pooling(folder, family))
    is_plain = all(module["type"].endswith(_PLAIN_MODULES) for module in read_json(folder / "modules.json"))
    if not (pool and is_plain):
        return torch_network(folder, name)
    network = load_network(folder, name)
    return lambda texts: [pool(states) if states.ndim == 2 else states for states in network(texts)]

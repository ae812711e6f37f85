"""Embedding models and cross-encoders that run in this process: on ONNX, NumPy or sentence-transformers."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from indexer.semantic.bert import Bert, Floats, is_plain_bert
from indexer.semantic.model_files import ONNX_FILES, SAFETENSORS, ModelError, first_line, read_json

_MAX_TOKENS = 256
_MAX_THREADS = 8
_POOLINGS: dict[str, Callable[[Floats], Any]] = {
    "mean": lambda states: states.mean(0),
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
}
_PLAIN_MODULES = ("Transformer", "Pooling", "Normalize")

Input = str | tuple[str, str]
# For each text, or pair of texts: a state per token, one pooled state, or logits.
Network = Callable[[Sequence[Input]], list[Floats]]
_OnTokens = Callable[[list[int], list[int]], Floats]


def _load_network(folder: Path, name: str, *, pairs: bool = False) -> Network:
    """Load the model on the lightest runtime that can run it. `pairs` is for a cross-encoder."""
    config = read_json(folder / "config.json")
    onnx_file = next((folder / file for file in ONNX_FILES if (folder / file).is_file()), None)
    is_bert = is_plain_bert(config) and (folder / SAFETENSORS).is_file()
    if not (onnx_file or is_bert) or not (folder / "tokenizer.json").is_file():
        return _torch_network(folder, name, pairs=pairs)
    run = _onnx(onnx_file) if onnx_file else Bert(folder / SAFETENSORS, config)
    encode = _tokenizer(folder, min(_MAX_TOKENS, config.get("max_position_embeddings", _MAX_TOKENS)))
    libraries = ThreadpoolController()

    def network(texts: Sequence[Input]) -> list[Floats]:
        # A text per thread. A batch is no faster on a CPU, and in an 8-bit model its texts sway each
        # other; threads within one product wait for each other whenever the machine is busy.
        threads = min(_MAX_THREADS, os.cpu_count() or 1)
        with libraries.limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda tokens: run(tokens.ids, tokens.type_ids), map(encode, texts)))

    return network


def _torch_network(folder: Path, name: str, *, pairs: bool = False) -> Network:
    """Load the model with sentence-transformers, which also pools its states."""
    if not find_spec("sentence_transformers"):
        raise ModelError(
            f"The model {name} needs PyTorch. Install sentence-transformers beside memkit, "
            "or name a model that has ONNX files."
        )
    from sentence_transformers import CrossEncoder, SentenceTransformer

    if pairs:
        judge = CrossEncoder(str(folder), max_length=_MAX_TOKENS, local_files_only=True)
        return partial(judge.predict, activation_fn=lambda logits: logits, show_progress_bar=False)
    model = SentenceTransformer(str(folder), local_files_only=True)
    return partial(model.encode, prompt="", show_progress_bar=False)


def _tokenizer(folder: Path, max_tokens: int) -> Callable[[Input], Any]:
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    if hasattr(tokenizer, "compile"):
        compiled, truncation = tokenizer.compile(), tokenizers.Truncation(max_tokens)
        return lambda text: compiled.encode(text, padding=None, truncation=truncation)
    # Before 1.0, which sentence-transformers still brings along.
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return lambda text: tokenizer.encode_batch([text])[0]


def _onnx(file: Path) -> _OnTokens:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # failures are raised anyway
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
    inputs = [wanted.name for wanted in session.get_inputs()]
    outputs = [offered.name for offered in session.get_outputs()]
    output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def run(ids: list[int], types: list[int]) -> Floats:
        known = {
            "input_ids": ids,
            "token_type_ids": types,
            "attention_mask": [1] * len(ids),
            "position_ids": list(range(len(ids))),
        }
        feed = {name: np.array([known[name]], np.int64) for name in inputs}
        return np.asarray(session.run([output], feed)[0][0], np.float32)

    return run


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
            self._predict = _load_network(folder, name, pairs=True)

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
        return _torch_network(folder, name)
    network = _load_network(folder, name)
    return lambda texts: [pool(states) if states.ndim == 2 else states for states in network(texts)]

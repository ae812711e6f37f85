"""The three runtimes that run a transformer on text: ONNX, BERT in NumPy, and sentence-transformers."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from indexer.semantic.bert import Bert, Floats, is_plain_bert
from indexer.semantic.model_files import ONNX_FILES, SAFETENSORS, ModelError, read_json

_MAX_TOKENS = 256
_MAX_THREADS = 8

Input = str | tuple[str, str]
# For each text, or pair of texts: a state per token, one pooled state, or logits.
Network = Callable[[Sequence[Input]], list[Floats]]
_OnTokens = Callable[[list[int], list[int]], Floats]


def load_network(folder: Path, name: str, *, pairs: bool = False) -> Network:
    """Load the model on the lightest runtime that can run it. `pairs` is for a cross-encoder."""
    config = read_json(folder / "config.json")
    onnx_file = next((folder / file for file in ONNX_FILES if (folder / file).is_file()), None)
    is_bert = is_plain_bert(config) and (folder / SAFETENSORS).is_file()
    if not (onnx_file or is_bert) or not (folder / "tokenizer.json").is_file():
        return torch_network(folder, name, pairs=pairs)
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


def torch_network(folder: Path, name: str, *, pairs: bool = False) -> Network:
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

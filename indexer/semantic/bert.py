"""BERT in NumPy, so that the common small models need no PyTorch where they come without ONNX files."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_NUMBER_TYPES = {"F32": "<f4", "F16": "<f2"}


def is_plain_bert(config: dict[str, Any]) -> bool:
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and (config.get("dtype") or config.get("torch_dtype")) != "bfloat16"
    )


def read_tensors(file: Path) -> dict[str, Floats]:
    """Map a safetensors file into memory: of a large vocabulary only the words in use are ever read."""
    data = np.asarray(np.memmap(file, mode="r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    tensors = {}
    for name, about in json.loads(data[8:start].tobytes()).items():
        if number_type := _NUMBER_TYPES.get(about.get("dtype")):
            first, last = about["data_offsets"]
            tensor = data[start + first : start + last].view(number_type).reshape(about["shape"])
            tensors[name.removeprefix("bert.")] = np.require(tensor, np.float32, "A")
    return tensors


class Bert:
    def __init__(self, file: Path, config: dict[str, Any]) -> None:
        self._tensors = read_tensors(file)
        self._layers = config["num_hidden_layers"]
        self._heads = config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)

    def __call__(self, ids: list[int], types: list[int]) -> Floats:
        """Return a state per token or, from a model with a classifier, its logits."""
        states = sum(
            self._tensors[f"embeddings.{kind}_embeddings.weight"][rows]
            for kind, rows in (("word", ids), ("token_type", types), ("position", list(range(len(ids)))))
        )
        states = self._normalise("embeddings", np.asarray(states))
        classifies = "classifier.weight" in self._tensors
        for number in range(self._layers):
            # A classifier reads only the first token, so the last layer can skip the others.
            asking = states[:1] if classifies and number == self._layers - 1 else states
            states = self._layer(f"encoder.layer.{number}", asking, states)
        if classifies:
            return self._dense("classifier", np.tanh(self._dense("pooler.dense", states[0])))
        return states

    def _layer(self, name: str, asking: Floats, states: Floats) -> Floats:
        attended = self._dense(f"{name}.attention.output.dense", self._attend(name, asking, states))
        states = self._normalise(f"{name}.attention.output", attended + asking)
        inner = _gelu(self._dense(f"{name}.intermediate.dense", states))
        return self._normalise(f"{name}.output", self._dense(f"{name}.output.dense", inner) + states)

    def _attend(self, name: str, asking: Floats, states: Floats) -> Floats:
        def by_head(part: str, source: Floats) -> Floats:
            projected = self._dense(f"{name}.attention.self.{part}", source)
            return projected.reshape(len(source), self._heads, -1).transpose(1, 0, 2)

        queries, keys, values = by_head("query", asking), by_head("key", states), by_head("value", states)
        weights = (queries * queries.shape[-1] ** -0.5) @ keys.transpose(0, 2, 1)
        weights -= weights.max(-1, keepdims=True)
        np.exp(weights, out=weights)
        mixed: Floats = weights @ values / weights.sum(-1, keepdims=True)
        return mixed.transpose(1, 0, 2).reshape(len(asking), -1)

    def _dense(self, name: str, states: Floats) -> Floats:
        result: Floats = states @ self._tensors[f"{name}.weight"].T
        result += self._tensors[f"{name}.bias"]
        return result

    def _normalise(self, name: str, states: Floats) -> Floats:
        states -= states.mean(-1, keepdims=True)
        states /= np.sqrt((states * states).mean(-1, keepdims=True) + self._epsilon)
        states *= self._tensors[f"{name}.LayerNorm.weight"]
        states += self._tensors[f"{name}.LayerNorm.bias"]
        return states


def _gelu(values: Floats) -> Floats:
    """Compute GELU by the tanh formula, as NumPy has no erf, and in place, as the arrays are large."""
    gate = values * values
    gate *= 0.0356774081
    gate += 0.7978845608
    gate *= values
    np.tanh(gate, out=gate)
    gate += 1
    gate *= values
    gate *= 0.5
    return gate

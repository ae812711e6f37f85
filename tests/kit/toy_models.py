"""Models small enough to make in a test, in the real file formats, and a stand-in for a model's API."""

import json
import re
from contextlib import contextmanager

import numpy as np

from memkit.machine import places
from tests.kit.loopback import json_api

# The words of a line mean the same to the toy models; any other word means nothing.
CONCEPTS = [
    "login auth token credentials 令 牌",
    "pool connections database",
    "deploy release ship",
    "slow sluggish latency",
    "invoice billing",
    "because",
]
VOCABULARY = ["[UNK]", "[CLS]", "[SEP]", *" ".join(CONCEPTS).split()]


def concept_table():
    table = np.zeros((len(VOCABULARY), len(CONCEPTS)), np.float32)
    for axis, line in enumerate(CONCEPTS):
        table[[VOCABULARY.index(word) for word in line.split()], axis] = 1
    return table


def concept_vector(text):
    known = [VOCABULARY.index(word) for word in re.findall(r"\w+", text.lower()) if word in VOCABULARY]
    return concept_table()[known].sum(0).tolist()


def _tokenizer():
    def special(token, part=0):
        return {"SpecialToken": {"id": token, "type_id": part}}

    single = [special("[CLS]"), {"Sequence": {"id": "A", "type_id": 0}}, special("[SEP]")]
    tokens = {t: {"id": t, "ids": [VOCABULARY.index(t)], "tokens": [t]} for t in ("[CLS]", "[SEP]")}
    switches = dict.fromkeys(("clean_text", "handle_chinese_chars", "strip_accents", "lowercase"), True)
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer", **switches},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": single,
            "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}, special("[SEP]", 1)],
            "special_tokens": tokens,
        },
        "model": {
            "type": "WordLevel",
            "vocab": {word: number for number, word in enumerate(VOCABULARY)},
            "unk_token": "[UNK]",
        },
    }


def model_folder(folder, config, files):
    described = {"config.json": config, "tokenizer.json": _tokenizer(), **files}
    for name, content in described.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return folder


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields):
    """Protocol buffers, from (field number, value) pairs."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return encoded


def _onnx(table, *, summed=False):
    """Looks each token up in `table`; `summed` adds all that it finds into one number."""
    rows, columns = table.shape
    nodes = [_message((1, "table"), (1, "input_ids"), (2, "found"), (4, "Gather"))]
    nodes.append(_message((1, "found"), (2, "out"), (4, "ReduceSum" if summed else "Identity")))
    graph = _message(
        *((1, node) for node in nodes),
        (2, "toy"),
        (5, _message((1, rows), (1, columns), (2, 1), (8, "table"), (9, table.tobytes()))),
        (11, _message((1, "input_ids"), (2, _message((1, _message((1, 7))))))),
        (12, _message((1, "out"), (2, _message((1, _message((1, 1))))))),
    )
    return _message((1, 8), (7, graph), (8, _message((2, 13))))


def toy_embedder(folder, table=None, **files):
    return model_folder(
        folder, {}, {"model.onnx": _onnx(concept_table() if table is None else table), **files}
    )


def toy_reranker(folder):
    """It likes passages that give a reason."""
    return model_folder(folder, {}, {"onnx/model.onnx": _onnx(20 * concept_table()[:, -1:], summed=True)})


def safetensors(tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, tensor in tensors.items():
        span = [len(data), len(data) + tensor.nbytes]
        header[name] = {"dtype": f"F{8 * tensor.itemsize}", "shape": tensor.shape, "data_offsets": span}
        data += tensor.tobytes()
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + data


def configure(vault, **settings):
    """`embed_model="x"` sets `embed.model`, and replaces all earlier settings."""
    lines = [
        f"{name.replace('_', '.', 1)} = {json.dumps(value, default=str)}" for name, value in settings.items()
    ]
    places.config_file().parent.mkdir(parents=True, exist_ok=True)
    places.config_file().write_text("\n".join(lines))
    vault.workspace.reload()


@contextmanager
def serving(respond):
    """An API on loopback: its address and its requests. `respond(body)` gives JSON or an HTTP status."""
    requests = []

    def recorded(path, headers, body):
        requests.append({**body, "path": path, "key": headers["Authorization"]})
        answer = respond(body)
        return (
            (answer, {}, {"error": "refused"}) if isinstance(answer, int) else (200, {}, json.dumps(answer))
        )

    with json_api(recorded) as address:
        yield address, requests


def embeddings(body):
    rows = [{"index": number, "embedding": concept_vector(text)} for number, text in enumerate(body["input"])]
    return {"data": rows[::-1]}

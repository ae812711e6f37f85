import math

import pytest

pytest.importorskip("onnxruntime", reason="needs the semantic extra")

import numpy as np

from indexer.errors import MemkitError
from indexer.semantic import local_models, model_files
from indexer.semantic.bert import Bert
from indexer.semantic.embedding import quantised
from indexer.semantic.local_models import CrossEncoder, LocalEmbedder
from tests.kit.toy_models import (
    VOCABULARY,
    concept_table,
    model_folder,
    safetensors,
    toy_embedder,
    toy_reranker,
)

WIDTH, HEADS = 8, 2
CONFIG = {"model_type": "bert", "num_hidden_layers": 2, "num_attention_heads": HEADS}


def random_bert(*, classifier):
    rows = {"word": len(VOCABULARY), "token_type": 2, "position": 256}
    shapes = {f"embeddings.{kind}_embeddings.weight": (count, WIDTH) for kind, count in rows.items()}
    dense = {"pooler.dense": (WIDTH, WIDTH), "classifier": (1, WIDTH)} if classifier else {}
    dense["embeddings.LayerNorm"] = (WIDTH,)
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            dense[f"{layer}.attention.{part}"] = (WIDTH, WIDTH)
        dense |= {f"{layer}.intermediate.dense": (16, WIDTH), f"{layer}.output.dense": (WIDTH, 16)}
        dense |= {f"{layer}.attention.output.LayerNorm": (WIDTH,), f"{layer}.output.LayerNorm": (WIDTH,)}
    for name, shape in dense.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    random = np.random.default_rng(7)
    return {name: 0.6 * random.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def textbook_bert(weights, ids, types):
    """The paper's formulas, a head at a time and with the exact GELU."""

    def dense(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(1)[:, None]) / x.std(1)[:, None]
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    tables = [weights[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "token_type", "position")]
    x = norm("embeddings", (tables[0][ids] + tables[1][types] + tables[2][: len(ids)]).astype(float))
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        parts = [np.hsplit(dense(f"{layer}.attention.self.{p}", x), HEADS) for p in ("query", "key", "value")]
        heads = []
        for query, key, value in zip(*parts, strict=True):
            scores = np.exp(query @ key.T / math.sqrt(WIDTH / HEADS))
            heads.append(scores / scores.sum(1)[:, None] @ value)
        x = norm(f"{layer}.attention.output", x + dense(f"{layer}.attention.output.dense", np.hstack(heads)))
        inner = dense(f"{layer}.intermediate.dense", x)
        inner = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = norm(f"{layer}.output", x + dense(f"{layer}.output.dense", inner))
    return dense("classifier", np.tanh(dense("pooler.dense", x[0]))) if "classifier.bias" in weights else x


@pytest.mark.parametrize("number_type", ["float32", "float16"])
def test_numpy_bert_follows_the_textbook(tmp_path, number_type):
    weights = {name: tensor.astype(number_type) for name, tensor in random_bert(classifier=False).items()}
    (tmp_path / "weights").write_bytes(safetensors(weights))
    ids, types = [1, 5, 9, 2, 7, 2], [0, 0, 0, 0, 1, 1]
    states = Bert(tmp_path / "weights", CONFIG)(ids, types)
    assert states == pytest.approx(textbook_bert(weights, ids, types), abs=0.005)


def test_a_cross_encoder_without_onnx_files_reads_the_pair(tmp_path):
    weights = random_bert(classifier=True)
    stored = {name if "classifier" in name else f"bert.{name}": tensor for name, tensor in weights.items()}
    folder = model_folder(tmp_path / "model", CONFIG, {"model.safetensors": safetensors(stored)})
    ids = [VOCABULARY.index(token) for token in ("[CLS]", "slow", "[SEP]", "pool", "[UNK]", "[SEP]")]
    expected = textbook_bert(weights, ids, [0, 0, 0, 1, 1, 1])
    assert CrossEncoder(folder, "toy").relevance("Slow", ["pool full"]) == pytest.approx(expected, abs=0.005)


def test_long_text_is_cut_to_what_the_model_takes(tmp_path):
    [vector] = LocalEmbedder(toy_embedder(tmp_path / "model"), "toy").embed(["login " * 500 + "pool"])
    assert vector[0] > 0.9 and vector[1] == 0


def test_stated_pooling_and_prompts_are_followed(tmp_path):
    table = concept_table()
    table[VOCABULARY.index("[CLS]"), 4] = 3
    first = toy_embedder(
        tmp_path / "cls", table, **{"1_Pooling/config.json": {"pooling_mode_cls_token": True}}
    )
    assert LocalEmbedder(first, "toy").embed(["login"]).tolist() == [[0, 0, 0, 0, 3, 0]]

    prompts = {"config_sentence_transformers.json": {"prompts": {"query": "slow ", "document": "ship "}}}
    prompted = LocalEmbedder(toy_embedder(tmp_path / "prompts", **prompts), "toy")
    assert prompted.embed(["x"], query=True).argmax() == 3
    assert prompted.embed(["x"]).argmax() == 2


def test_a_model_that_needs_pytorch_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(local_models, "find_spec", lambda name: None)
    folder = model_folder(tmp_path / "model", {"model_type": "mpnet"}, {"model.safetensors": safetensors({})})
    with pytest.raises(MemkitError, match="Install sentence-transformers"):
        LocalEmbedder(folder, "toy")


@pytest.mark.parametrize("file", ["model.onnx", "tokenizer.json", "config.json"])
def test_a_damaged_model_is_one_line(tmp_path, file):
    folder = toy_embedder(tmp_path / "model")
    (folder / file).write_bytes(b"not a model\nat all")
    with pytest.raises(MemkitError, match=r"\AThe model toy cannot be run [^\n]*\Z"):
        LocalEmbedder(folder, "toy")


def test_an_embedder_is_refused_as_a_reranker(tmp_path):
    assert CrossEncoder(toy_reranker(tmp_path / "right"), "toy").relevance("q", ["a", "because"]) == [0, 20]
    with pytest.raises(MemkitError, match="not a cross-encoder"):
        CrossEncoder(toy_embedder(tmp_path / "wrong"), "toy").relevance("q", ["a"])


def test_a_folder_is_known_by_its_weights(tmp_path):
    one, copy = toy_embedder(tmp_path / "one"), toy_embedder(tmp_path / "copy")
    other = toy_embedder(tmp_path / "other", -concept_table())
    assert model_files.fingerprint(one) == model_files.fingerprint(copy) != model_files.fingerprint(other)


def test_a_byte_per_number_keeps_cosines():
    vectors = np.random.default_rng(3).standard_normal((50, 384), np.float32)
    restored = np.array(
        [scale * np.frombuffer(code, np.int8) for _, scale, code in quantised(range(50), vectors)]
    )
    exact = vectors / np.linalg.norm(vectors, axis=1)[:, None]
    assert np.abs(restored @ exact.T - exact @ exact.T).max() < 0.003

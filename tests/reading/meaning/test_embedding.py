import os
import stat
import subprocess
import threading
from pathlib import Path

import pytest

pytest.importorskip("onnxruntime", reason="needs the semantic extra")

from indexer.db.refresh import rebuild
from indexer.errors import MemkitError
from indexer.semantic.store import open_store
from memkit.reading import vectors
from memkit.reading.retrieval import SearchRequest, search
from tests.kit.support import claude_log, snapshot
from tests.kit.toy_models import VOCABULARY, concept_table, configure, embeddings, serving, toy_embedder
from tests.kit.vaults import session_page


@pytest.fixture
def sent(vault):
    """The requests that an endpoint gets."""
    with serving(embeddings) as (url, requests):
        configure(vault, embed_url=url, embed_model="toy", embed_key="the-key", context_folders=["shared"])
        yield requests


def texts(requests):
    return [text for request in requests for text in request["input"]]


def test_newest_first_without_tool_calls_and_without_writing_the_wiki(vault, sent):
    before = snapshot(vault.root)
    assert vectors.embed(vault.workspace) == ("toy", 4, 4, 0)
    assert [text.split()[0] for text in texts(sent)] == ["Each", "We", "Why", "Fixed"]
    assert "grep" not in "".join(texts(sent))
    assert (sent[0]["path"], sent[0]["key"], sent[0]["model"]) == ("/v1/embeddings", "Bearer the-key", "toy")
    assert snapshot(vault.root) == before
    assert os.name == "nt" or stat.S_IMODE(os.stat(vectors.vector_file(vault.workspace)).st_mode) == 0o600


def test_a_reindex_a_rename_and_a_new_header_compute_nothing(vault, sent):
    vault.write({"shared/Pool size.md": "Twenty is enough."})
    vectors.embed(vault.workspace)
    rebuild(vault.index)
    (vault.root / "auth.md").rename(vault.root / "renamed.md")
    (vault.root / "shared/Pool size.md").rename(vault.root / "shared/Limits.md")
    vault.write({"bill.md": session_page("bill", "user: Each invoice rounds to the cent.", tags=["money"])})
    assert vectors.embed(vault.workspace).new == 0
    assert len(texts(sent)) == 5


def test_only_the_new_part_of_a_session_is_computed(vault, sent):
    turns = [f"user: Part {number}. {'Some words. ' * 30}" for number in range(4)]
    vault.write({"long.md": session_page("long", *turns[:3])})
    vectors.embed(vault.workspace)
    sent.clear()
    vault.write({"long.md": session_page("long", *turns)})
    vectors.embed(vault.workspace)
    assert [text[:6] for text in texts(sent)] == ["Part 3"]


def test_an_endpoint_gets_only_shared_folders_and_no_secret(vault, sent):
    secret = "ghp_" + "Zq8mK2vX9rT4bN7cW1yH5dL3fJ6sP0aGuE2i"
    vault.write({"diary/Monday.md": "A private thought.", "shared/Setup.md": f"The login uses {secret}."})
    assert vectors.embed(vault.workspace).withheld == 1
    search(vault.workspace, SearchRequest(f"credentials {secret}", mode="hybrid"))
    everything = "\n".join(texts(sent))
    assert "The login uses" in everything and "credentials" in everything
    assert "private" not in everything and secret not in everything


def test_a_killed_run_resumes_and_never_holds_up_an_import(vault, memkit, tmp_path):
    vault.write({f"{n}.md": session_page(f"page{n}", f"user: Release number {n}.") for n in range(60)})
    stalled, killed = threading.Event(), threading.Event()

    def stall_second_request(body):
        if len(requests) == 2:
            stalled.set()
            killed.wait(120)
        return embeddings(body)

    with serving(stall_second_request) as (url, requests):
        configure(vault, embed_url=url, embed_model="toy")
        with subprocess.Popen(memkit.command("embed")) as child:
            try:
                assert stalled.wait(120)
                log = claude_log(tmp_path / "logs", "late", ["The zeppelin is late.", "Noted."])
                assert memkit.json("import", log)["new"] == 1
            finally:
                child.kill()
                killed.set()
        saved = set(requests[0]["input"])
        result = vectors.embed(vault.workspace)
    assert result.new == result.total - len(saved) == 65 - 32
    assert not saved & set(texts(requests[2:]))


def test_vectors_of_text_that_is_gone_are_overwritten(vault, tmp_path):
    table = concept_table()
    table[VOCABULARY.index("invoice")] = [0, 0, 11, 47, 101, 127]
    configure(vault, embed_model=toy_embedder(tmp_path / "model", table))
    vectors.embed(vault.workspace)
    file, of_invoice = Path(vectors.vector_file(vault.workspace)), bytes([11, 47, 101, 127])
    assert of_invoice in file.read_bytes()
    (vault.root / "bill.md").unlink()
    assert vectors.drop_unused_vectors(vault.workspace) == 1
    assert of_invoice not in file.read_bytes()
    assert vault.search("credentials") == ["auth.md"]


def test_each_model_keeps_its_own_vectors(vault, tmp_path):
    first, second = toy_embedder(tmp_path / "first"), toy_embedder(tmp_path / "second", -concept_table())
    computed = []
    for model in (first, second, first):
        configure(vault, embed_model=model)
        computed.append(vectors.embed(vault.workspace).new)
    assert computed == [4, 4, 0]


@pytest.mark.parametrize("damage", [b"", b"rubbish" * 999])
def test_a_damaged_vector_file_is_made_anew(vault, sent, damage):
    vectors.embed(vault.workspace)
    for first_use in (lambda: vault.search("login credentials"), lambda: None):
        Path(vectors.vector_file(vault.workspace)).write_bytes(damage)
        assert first_use() in (None, ["auth.md"])
        assert vectors.embed(vault.workspace).new == 4


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (401, "Check `embed.key`"),
        (404, "Check `embed.url` and `embed.model`"),
        ({"data": []}, "a vector for each text"),
        ({"data": [{"embedding": [1] * size} for size in (1, 2, 3, 4)]}, "a vector for each text"),
        ({"data": [{"embedding": [None]}] * 4}, "not a number"),
        ("hello", "a vector for each text"),
    ],
)
def test_a_bad_reply_is_one_line_and_stores_nothing(vault, answer, complaint):
    with serving(lambda body: answer) as (url, _):
        configure(vault, embed_url=url, embed_model="toy")
        with pytest.raises(MemkitError, match=complaint):
            vectors.embed(vault.workspace)
    with open_store(vectors.vector_file(vault.workspace)) as store:
        assert not store.keys("endpoint toy")


def test_a_server_that_takes_few_texts_at_a_time_gets_fewer(vault):
    with serving(lambda body: 400 if len(body["input"]) > 1 else embeddings(body)) as (url, requests):
        configure(vault, embed_url=url, embed_model="toy")
        assert vectors.embed(vault.workspace).new == 4
    assert [len(request["input"]) for request in requests] == [4, 2, 1, 1, 1, 1]


def test_a_model_that_changed_its_size_is_noticed(vault, sent):
    vectors.embed(vault.workspace)
    vault.write({"new.md": session_page("new", "user: Something new.")})
    with serving(lambda body: {"data": [{"embedding": [1, 2]}]}) as (url, _):
        configure(vault, embed_url=url, embed_model="toy")
        with pytest.raises(MemkitError, match="embed --clear"):
            vectors.embed(vault.workspace)

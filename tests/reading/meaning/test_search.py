import subprocess
import sys

import pytest

pytest.importorskip("onnxruntime", reason="needs the semantic extra")

from indexer.db.catalog import Scope
from indexer.errors import MemkitError
from memkit.reading import vectors
from memkit.reading.asking import ask
from memkit.reading.reader import Reader
from memkit.reading.retrieval import SearchRequest, search
from memkit.reading.viewer import Viewer
from memkit.workspace.workspace import Workspace
from tests.kit.toy_models import configure, toy_embedder, toy_reranker
from tests.kit.vaults import session_page


@pytest.fixture(autouse=True)
def _embedded(vault, tmp_path):
    model, reranker = toy_embedder(tmp_path / "model"), toy_reranker(tmp_path / "reranker")
    configure(vault, embed_model=model, embed_reranker=reranker)
    vectors.embed(vault.workspace)


def found(vault, query, mode="hybrid", scope=Scope(), **options):  # noqa: B008
    vault.workspace.refresh()
    return search(vault.workspace, SearchRequest(query, scope, mode=mode, **options)).found


def paths(*arguments, **options):
    return [hit.entry.path for hit in found(*arguments, **options)]


def add(vault, **said):
    vault.write({f"{name}.md": session_page(name, f"user: {text}") for name, text in said.items()})
    vectors.embed(vault.workspace)


@pytest.mark.parametrize("mode", ["hybrid", None])
def test_the_idea_beats_a_stray_word(vault, mode):
    assert paths(vault, "token check goes wrong", "lexical") == ["ship.md"]
    assert paths(vault, "token check goes wrong", mode) == ["auth.md", "ship.md"]


def test_a_hit_by_meaning_cites_a_turn_and_needs_no_shared_script(vault):
    [hit] = found(vault, "database", None)
    assert (hit.ref, hit.excerpt) == ("pool#turn0002", "The pool is capped at 20 connections in db/pool.py.")
    assert paths(vault, "令牌", None) == ["auth.md"]


def test_unasked_meaning_stays_out_of_strong_matches_and_look_ups(vault):
    add(vault, other="New credentials arrived.")
    assert paths(vault, "login hole") == ["auth.md", "other.md"]
    assert paths(vault, "login hole", None) == ["auth.md"]
    assert paths(vault, "token-4821", None) == []
    assert paths(vault, "zeppelin", None) == paths(vault, "zeppelin") == []


@pytest.mark.parametrize(
    ("query", "scope", "expected"),
    [
        ("token billing", Scope(), {"auth.md", "bill.md"}),
        ("token billing", Scope(project="blog"), {"bill.md"}),
        ("token billing", Scope(since="2026-03-03"), {"bill.md"}),
        ("token billing -cent", Scope(), {"auth.md"}),
        ('token billing -"auth hole"', Scope(), {"bill.md"}),
        ('token billing "auth hole"', Scope(), {"auth.md"}),
        ("token -deploy", Scope(), {"auth.md"}),
    ],
)
def test_scope_and_operators_hold_for_pages_that_only_meaning_finds(vault, query, scope, expected):
    assert set(paths(vault, query, scope=scope)) == expected


@pytest.mark.parametrize("rerank", [False, True])
def test_an_exact_identifier_stays_first(vault, rerank):
    add(
        vault,
        exact="Renamed get_token in the slow invoice release for the database.",
        alike="We get token after token, because login needs it.",
    )
    assert paths(vault, "get token", rerank=rerank)[0] == "alike.md"
    assert paths(vault, "get_token", rerank=rerank)[0] == "exact.md"


def test_a_page_that_waits_for_its_vectors_keeps_its_place(vault):
    add(vault, older="The sluggish login page was measured by the team, and it is rather sluggish at night.")
    vault.write({"new.md": session_page("new", "user: Sluggish login, sluggish login.")})
    assert paths(vault, "sluggish login")[0] == paths(vault, "sluggish login", "lexical")[0] == "new.md"
    assert "1 page has new text" in vault.notices[-1]


def test_a_running_server_follows_edits_renames_and_new_vectors(vault):
    assert paths(vault, "credentials") == ["auth.md"]
    (vault.root / "auth.md").rename(vault.root / "moved.md")
    assert paths(vault, "credentials") == ["moved.md"]
    vault.write({"moved.md": session_page("auth", "user: All of it is sluggish.")})
    assert paths(vault, "credentials") == paths(vault, "latency") == []
    vectors.embed(Workspace(vault.root))
    assert paths(vault, "latency") == ["moved.md"]


@pytest.mark.parametrize("mode", ["lexical", "hybrid"])
def test_the_reranker_reorders_and_loses_no_page(vault, mode):
    add(
        vault, reason="It waits for the morning because on Tuesdays more of us are in and can look at things."
    )
    before = paths(vault, "Why Tuesdays?", mode)
    assert before == ["ship.md", "reason.md"]
    assert paths(vault, "Why Tuesdays?", mode, rerank=True) == before[::-1]


def test_a_missing_model_fails_only_the_search_that_asked_for_it(vault, tmp_path):
    (tmp_path / "model" / "model.onnx").unlink()
    assert paths(vault, "token check", None) == ["ship.md"]
    assert vault.notices[-1].startswith("Searched by words alone.")
    with pytest.raises(MemkitError, match="holds no model"):
        found(vault, "token check")


def test_a_hook_never_uses_vectors(vault):
    hook = Workspace(vault.root, patient=False)
    assert search(hook, SearchRequest("credentials", mode="hybrid")).found == []


def test_ask_shows_a_passage_that_is_close_in_meaning_but_claims_nothing(vault):
    answer = ask(Reader(Viewer(vault.workspace)), "what about the credentials?")
    assert not answer.answered and answer.nearest[0].entry.path == "auth.md"


def test_a_fact_is_found_by_meaning_within_its_project(vault):
    header = "---\ntype: topic\nid: access\nproject: shop\n---\n"
    vault.write(
        {"topics/Access.md": f"{header}- Login needs auth. ^access1\n- The pool is small. ^access2\n"}
    )
    vectors.embed(vault.workspace)
    first = search(vault.workspace, SearchRequest("credentials")).found[0]
    assert [quote.ref for quote in first.quotes] == ["access#access1"]
    assert "topics/Access.md" not in vault.search("credentials", project="blog") + vault.search(
        "credentials -login"
    )


def test_the_commands(vault, memkit):
    assert memkit.json("embed")["total"] == 4
    assert memkit.json("search", "credentials", "--mode", "hybrid", "--rerank")[0]["path"] == "auth.md"
    memkit("embed", "--clear")
    assert paths(vault, "credentials") == []
    assert "Run `memkit embed`" in vault.notices[-1]


WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["numpy", "onnxruntime", "tokenizers", "huggingface_hub"]))
from memkit import Wiki
from memkit.reading import vectors
wiki = Wiki()
print([hit.path for hit in wiki.search("token check")], vectors.drop_unused_vectors(wiki._workspace))
try:
    wiki.search("token check", mode="hybrid")
except Exception as error:
    print(error)
"""


def test_without_the_extra_words_still_work_and_hybrid_says_what_to_install():
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_EXTRA], capture_output=True, text=True, check=True
    )
    works, refusal = done.stdout.splitlines()
    assert works == "['ship.md'] 0" and 'pip install ".[semantic]"' in refusal

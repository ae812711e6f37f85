"""Pages as people and their tools leave them."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.db.catalog import entries
from indexer.db.index import Index
from indexer.db.refresh import refresh
from indexer.db.schema import PAGE_TABLES
from indexer.errors import MemkitError
from indexer.graph.links import links_of
from indexer.graph.mentions import mentions
from indexer.graph.related import related
from indexer.search.pages import rank
from indexer.syntax.page import read_page
from tests.kit.support import snapshot
from tests.kit.vaults import Vault, session_page


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "vault")


def test_header_values_stay_as_typed(vault):
    vault.write({"A.md": "---\na: no\nb: 0123456 # comment\nc: 1.10\nd: 12:30\n---\n"})
    assert read_page(vault.root, "A.md").fields == {"a": "no", "b": "0123456", "c": "1.10", "d": "12:30"}


def test_text_is_searchable_whatever_the_header_and_the_bytes_stay(vault):
    pages = {
        "none.md": "walrus",
        "broken.md": "---\ntitle: [a\n---\nwalrus",
        "unclosed.md": "---\ntitle: a\nwalrus",
        "rule.md": "---\nA walrus came.\n\n---\nMore.",
    }
    vault.write({**pages, "empty.md": ""})
    before = snapshot(vault.root)
    assert sorted(vault.search("walrus")) == sorted(pages)
    assert vault.entry("empty").title == "empty"
    assert snapshot(vault.root) == before


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_pages_from_windows_editors(vault, encoding, newline):
    text = "---\ntype: decision\ntags: [thé]\n---\n\nA naïve “fix” in [[Café]].\n"
    vault.write({"A.md": text.replace("\n", newline).encode(encoding), "Café.md": ""})
    assert vault.search("naive", types=["decision"]) == ["A.md"]
    assert (vault.out("A"), vault.links("A").tags) == (["Café.md"], ["thé"])


@pytest.mark.parametrize(
    "text",
    [
        "---\ntags: ops, db/pool\n---\n",
        "---\ntags: ops db/pool\n---\n",
        "---\ntags: [ops, db/pool]\n---\n",
        "---\nTags:\n  - Ops\n  - '#db/pool'\n---\n",
        '---\ntag: "#ops"\n---\n#db/pool',
        "#ops and #DB/pool",
    ],
)
def test_tags_in_any_form(vault, text):
    vault.write({"A.md": text})
    assert vault.links("A").tags == ["db/pool", "ops"]
    assert vault.search("ops") == [row.entry.path for row in mentions(vault.index, "#db")] == ["A.md"]


@pytest.mark.parametrize(
    "date", ["2026-03-04", "2026/3/4", "4 March 2026", "March 4, 2026", '"[[2026-03-04]]"']
)
def test_dates_in_any_form(vault, date):
    vault.write({"A.md": f"---\ndate: {date}\n---\n", "B.md": "---\ndate: 03/04/2026\n---\n"})
    assert (vault.entry("A").time, vault.entry("B").time) == ("2026-03-04T00:00:00Z", "")


def test_like_names_are_separate_pages_and_an_ambiguous_ref_lists_them(vault):
    twin = "---\nid: twin\n---\nwalrus"
    pages = {"Db Pool.md": "walrus", "db_pool.md": "walrus", "a/N.md": twin, "b/N.md": twin}
    vault.write({**pages, "From.md": "[[db pool]] [[DB_POOL]]"})
    assert set(pages) <= set(vault.search("walrus"))
    assert vault.out("From") == ["Db Pool.md", "db_pool.md"]
    for ref in ("N", "twin"):
        with pytest.raises(MemkitError, match=r"a/N\.md, b/N\.md"):
            vault.entry(ref)


def test_a_moved_page_keeps_its_ref_and_citations(vault):
    vault.write({"S.md": session_page("abcdefghjk", "user: Hi"), "N.md": "See abcdefghjk#turn0000."})
    assert vault.out("N") == ["S.md"]
    (vault.root / "old").mkdir()
    (vault.root / "S.md").rename(vault.root / "old/T.md")
    assert [vault.entry("abcdefghjk").path] == vault.out("N") == ["old/T.md"]


def test_a_placeholder_is_not_a_deletion(vault):
    vault.write({"A.md": "walrus"})
    assert vault.search("walrus") == ["A.md"]
    (vault.root / "A.md").rename(vault.root / ".A.md.icloud")
    assert vault.search("walrus") == ["A.md"]
    (vault.root / ".A.md.icloud").unlink()
    assert vault.search("walrus") == []


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(vault):
    for word in ("walrus", "badger", "ferret"):
        vault.write({"A.md": word})
        os.utime(vault.root / "A.md", (1e9, 1e9))
        assert vault.search(word) == ["A.md"]


def test_a_vaults_own_folders_hold_ordinary_pages(vault):
    paths = ["Archive/Old.md", "Home.md", "Notes/N.md", "Templates/T.md"]
    vault.write(dict.fromkeys(paths, "walrus"))
    assert sorted(vault.search("walrus")) == sorted(entry.path for entry in entries(vault.index)) == paths


def test_what_is_not_a_page_is_skipped(vault):
    vault.write(dict.fromkeys([".obsidian/a.md", ".trash/b.md", "x/node_modules/c.md", "c.txt"], "walrus"))
    vault.write({"A.md": "walrus ![[film.mov]] [[b]]"})
    with open(vault.root / "film.mov", "wb") as film:
        film.truncate(1 << 30)
    if os.name != "nt":
        (vault.root / "x/loop").symlink_to(vault.root)
    assert vault.search("walrus") == ["A.md"]
    assert vault.links("A")[2:4] == (["b"], ["film.mov"])


PATHS = st.sampled_from(["A.md", "B.md", "x/A.md", "x/C.md", "archive/A.original.md"])
HEADERS = ["", "---\nid: one\naliases: [C]\n---\n", "---\ntags: t\nsupersedes: B\n---\n", "---\na: [\n---\n"]
WORDS = [
    "walrus",
    "badger",
    "getUser",
    "src/a.py",
    "[[A]]",
    "[[B#^b]]",
    "[c](C.md)",
    "#t",
    "缓存",
    "\n\n",
    "`",
]
TEXTS = st.builds(
    lambda head, words: head + " ".join(words), st.sampled_from(HEADERS), st.lists(st.sampled_from(WORDS))
)
STEPS = st.tuples(st.sampled_from(["write", "write", "rename", "delete"]), PATHS, PATHS, TEXTS)


def everything_in(index):
    """Its rows and its answers, without the numbers that it gives to pages."""
    tables = {
        table: sorted(
            (row[0], *row[2:])
            for row in index.rows(f"SELECT path, t.* FROM {table} t LEFT JOIN pages ON number = page")
        )
        for table in PAGE_TABLES
    }
    pages = {
        entry[1:]: (
            [[page.path for page in side] for side in links_of(index, entry)[:2]],
            [(row.entry.path, row.score, row.reasons) for row in related(index, entry)],
        )
        for entry in entries(index)
    }
    hits = [(match.entry.path, round(match.score, 6)) for match in rank(index, "walrus user 缓存").matches]
    return (
        tables,
        index.rows("SELECT * FROM vocabulary WHERE term NOT GLOB char(57344) || '[0-9]*'"),
        pages,
        hits,
    )


@settings(max_examples=40)
@given(st.lists(STEPS, min_size=3, max_size=12))
def test_hand_edits_show_at_once_and_leave_the_index_equal_to_a_new_one(steps):
    with tempfile.TemporaryDirectory() as folder:
        vault = Vault(Path(folder, "vault"))
        for action, path, other, text in steps:
            file = vault.root / path
            if action == "write" or not file.exists():
                vault.write({path: text})
            elif action == "rename":
                (vault.root / other).parent.mkdir(exist_ok=True)
                file.replace(vault.root / other)
            else:
                file.unlink()
            holding = {name for name, data in snapshot(vault.root).items() if b"badger" in data}
            assert {match.entry.path for match in rank(vault.index, "badger").matches} == holding
        fresh = Index(vault.index.root, os.path.join(folder, "fresh.sqlite"))
        refresh(fresh)
        assert everything_in(vault.index) == everything_in(fresh)
        fresh.close()
        vault.index.close()

import pytest

from indexer.db.catalog import Scope
from indexer.graph.mentions import mentions, touching
from tests.kit.vaults import Vault, session_page

POOL = "src/db/pool.py"


@pytest.fixture
def vault(tmp_path):
    pages = {
        "edit.md": session_page(
            "edit",
            "user: Cap the connections.",
            f"Read: `{POOL}`",
            f"Edit!: `{POOL}`",
            f"Edit: `/home/a/shop/{POOL}`",
            day=2,
            files=[f"/home/a/shop/{POOL}"],
            project="shop",
        ),
        "talk.md": session_page("talk", "user: Hello", f"agent: {POOL}:12 calls getUser, see PR 7.", day=1),
        "read.md": session_page("read", "user: Look at get_user in 9fceb02d0.", f"Read: `{POOL}`", day=3),
        "bare.md": session_page("bare", "user: Is pool.py slow? See #77.", day=4),
        "near.md": session_page("near", "user: src db pool py, src/db/pool.pyc, src/db/threadpool.py", day=5),
        "note.md": f"---\ndate: 2026-03-06\ntags: db/pool\n---\nKeep `{POOL}` small since 9fceb02 (#7).",
    }
    return Vault(tmp_path / "vault", pages)


def refs(vault, name, **options):
    return [(row.ref, row.action) for row in mentions(vault.index, name, **options)]


def test_a_file_is_traced_in_order_with_the_turn(vault):
    assert refs(vault, POOL) == [
        ("talk#turn0001", "discussed"),
        ("edit#turn0003", "changed"),
        ("read#turn0001", "used"),
        ("bare#turn0000", "discussed"),
        ("note.md", "discussed"),
    ]
    assert mentions(vault.index, POOL)[1].excerpt == "Cap the connections."
    assert refs(vault, "./src\\db\\pool.py") == refs(vault, POOL)


def test_a_bare_name_does_not_count_once_another_file_has_it(vault):
    vault.write({"test.md": session_page("test", "Edit: `tests/pool.py`", day=7, files=["tests/pool.py"])})
    assert {"bare", "test"}.isdisjoint(ref.partition("#")[0] for ref, _ in refs(vault, POOL))
    assert refs(vault, "tests/pool.py") == [("test#turn0000", "changed")]
    assert len(refs(vault, "pool.py")) == 6


@pytest.mark.parametrize(
    ("name", "pages"),
    [
        ("getUser", ["talk"]),
        ("get_user()", ["read"]),
        ("9fceb02", ["read", "note.md"]),
        ("9fceb02d0" + "a" * 31, ["read", "note.md"]),
        ("9fceb02ff", ["note.md"]),
        ("#7", ["talk", "note.md"]),
        ("#DB", ["note.md"]),
        ("src/db", ["talk", "edit", "read", "near", "note.md"]),
        ("#d", []),
        ('" OR *', []),
        ("", []),
    ],
)
def test_other_names_are_matched_by_their_spelling(vault, name, pages):
    assert [ref.partition("#")[0] for ref, _ in refs(vault, name)] == pages


def test_the_limit_keeps_the_latest_and_the_scope_holds(vault):
    assert [ref for ref, _ in refs(vault, POOL, limit=2)] == ["bare#turn0000", "note.md"]
    assert "changed" not in dict(refs(vault, POOL, scope=Scope(project="blog"))).values()


def test_touching_gives_changes_and_notes_newest_first(vault):
    assert [row.ref for row in touching(vault.index, POOL)] == ["note.md", "edit#turn0003"]


def test_a_compacted_page_is_listed_once_with_its_original_turn(vault):
    vault.write({"archive/edit.original.md": (vault.root / "edit.md").read_text()})
    vault.write({"edit.md": session_page("edit", day=2, files=[POOL]) + f"- Capped {POOL}.\n"})
    changed = [row for row in mentions(vault.index, POOL) if row.action == "changed"]
    assert [(row.entry.path, row.ref) for row in changed] == [("edit.md", "edit#turn0003")]

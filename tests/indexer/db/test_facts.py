import pytest

from indexer.db.catalog import at_path, resolve
from indexer.db.facts import facts_about, facts_of, project_facts, successor_of
from indexer.search.facts import rank_facts
from memkit.reading.viewer import Level, Viewer

SESSION = """---
type: session
id: sgvaw90g7p
session: abc
project: shop
ended: 2026-05-02T10:00:00Z
---

## User · 2026-05-02 09:00:00 ^d41mz8pc

Raise it.
"""
SAID = "[2026-05-02](<../../S.md#^d41mz8pc>)"
CAP = f"- The cap is 50. {SAID} <!-- session: sgvaw90g7p; files: db/pool.py; also: limit --> ^k3v9x2m\n"
TOPIC = f"""---
type: topic
id: t0p1c00000
project: shop
---

# Pool

## Decided

{CAP}- Unconfirmed: The cap is per host. {SAID} ^bbbbbbb
- From a tool: The cap needs sudo. {SAID} ^ccccccc

## Earlier

- The cap is 20. {SAID}, replaced [2026-05-02](#^k3v9x2m) ^a7q0c1d
"""


@pytest.fixture
def write(wiki):
    def write(path, text):
        (wiki.root / path).parent.mkdir(parents=True, exist_ok=True)
        (wiki.root / path).write_text(text, encoding="utf-8")
        return wiki.refresh()

    write("S.md", SESSION)
    write("topics/shop/Pool.md", TOPIC)
    return write


def seen(wiki, level, project="shop", **who):
    facts = [match.fact for match in rank_facts(wiki.index, "cap")]
    return {fact.id for fact in Viewer(wiki, level, project, **who).visible_facts(facts)}


def test_a_fact_is_found_by_its_other_words_its_file_and_its_session(wiki, write):
    [(cap, *_)] = rank_facts(wiki.index, "what are the limits", "shop")
    assert (cap.ref, cap.said, cap.topic) == ("t0p1c00000#k3v9x2m", ["sgvaw90g7p#d41mz8pc"], "Pool")
    assert facts_about(wiki.index, "db/pool.py") == [cap]
    *_, earlier = facts_of(wiki.index, [at_path(wiki.index, "S.md")])
    assert successor_of(wiki.index, earlier) == cap
    assert not rank_facts(wiki.index, "limit", "blog")


def test_only_current_facts_in_peoples_words_are_injected(wiki, write):
    assert len(seen(wiki, Level.ASKING)) == 4
    assert seen(wiki, Level.UNASKED) == {"k3v9x2m"}
    assert not seen(wiki, Level.ASKING, "blog") and not seen(wiki, Level.ASKING, session="abc")


@pytest.mark.parametrize("ref", ["sgvaw90g7p", "sgvaw90g7p#d41mz8pc", "t0p1c00000", "t0p1c00000#k3v9x2m"])
def test_a_retraction_reaches_the_fact(wiki, write, ref):
    write("notes/No.md", f"---\ntype: correction\nretracts: {ref}\n---\nWrong.\n")
    assert "k3v9x2m" in seen(wiki, Level.PERSON) - seen(wiki, Level.ASKING)


def test_a_moved_fact_keeps_its_ref_and_project_and_is_as_private_as_its_new_page(wiki, write):
    (wiki.root / "topics/shop/Pool.md").unlink()
    index = write("Diary.md", f"Mine.\n\n{CAP}")
    assert resolve(index, "t0p1c00000#k3v9x2m")[0].path == "Diary.md"
    assert [fact.id for fact in project_facts(index, "shop")] == ["k3v9x2m"]
    assert seen(wiki, Level.PERSON) and not seen(wiki, Level.ASKING)

import pytest

from memkit.compaction.restoring import restore_pages
from tests.kit.clones import compact, converge, long_turns
from tests.kit.simulation import Simulation
from tests.kit.support import claude_log

TEXTS = long_turns(6)


@pytest.mark.parametrize("meanwhile", ["edits", "compacts", "restores"])
def test_a_compaction_loses_nothing_that_another_clone_did(tmp_path, pair, meanwhile):
    one, two = pair
    one.take(claude_log(tmp_path / "logs", "s1", TEXTS[:2]))
    (page,) = one.sessions()
    if meanwhile == "restores":
        compact(one, page.id)
    converge(one, two)
    one.take(claude_log(tmp_path / "logs", "s1", TEXTS[:4]))
    compact(one, page.id)
    if meanwhile == "restores":
        restore_pages(two.workspace, [page.id])
    two.take(claude_log(tmp_path / "logs", "s1", TEXTS))
    two.replace(page.path, TEXTS[1], f"{TEXTS[1]} Edited.")
    if meanwhile == "compacts":
        compact(two, page.id)
    converge(one, two)
    assert "compacted" in one.sessions()[0].fields
    assert "<<<<<<<" not in repr(one.files())
    restore_pages(one.workspace, [page.id])
    assert one.said() == [TEXTS[0], f"{TEXTS[1]} Edited.", *TEXTS[2:]]


def test_a_short_simulation_loses_nothing(tmp_path):
    assert Simulation(tmp_path, seed=1).run(25) == []


def test_an_older_copy_of_a_page_takes_no_turn_from_its_original(tmp_path, pair):
    one, two = pair
    one.take(claude_log(tmp_path, "s1", TEXTS[:4]))
    converge(one, two)
    (page,) = two.sessions()
    one.take(claude_log(tmp_path, "s1", TEXTS))
    converge(one, two)
    two.write("A.md", page.text)
    two.replace(page.path, f"{TEXTS[1]}\n", f"{TEXTS[1]} Edited.\n")
    compact(one, page.id)
    converge(two, one)
    assert TEXTS[5] in one.read(f"archive/{page.id}.original.md")

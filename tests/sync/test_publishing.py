from concurrent.futures import ThreadPoolExecutor

import pytest

from indexer.errors import MemkitError
from memkit.sync.publishing import publish, remote_of
from memkit.sync.scanning import SecretFoundError
from tests.kit.clones import KEY, Clone, converge, in_git

TASK = "---\ntype: task\nid: abc\nstatus: open\n---\nShip it\n"


def claim(clone, name, path="tasks/Ship.md"):
    def rewrite(text):
        if "status: open" not in text:
            raise MemkitError("taken")
        return text.replace("status: open", f"status: in-progress\nowner: {name}")

    publish(clone.workspace, remote_of(clone.workspace), path, rewrite, "Claim")


def test_only_the_change_is_pushed_and_the_clone_has_it_at_once(pair, remote):
    one, two = pair
    one.write("tasks/Ship.md", TASK)
    converge(one, two)
    (one.root / "tasks/Ship.md").rename(one.root / "tasks/Renamed.md")
    one.sync()
    two.replace("tasks/Ship.md", "Ship it", "Ship it soon")
    two.write("Draft.md", "not for others yet")
    claim(two, "two")
    assert in_git(remote, "owner: two")
    assert not in_git(remote, "soon") and not in_git(remote, "not for others")
    assert "owner: two" in two.read("tasks/Renamed.md") and "soon" in two.read("tasks/Renamed.md")


def test_a_page_that_the_remote_lacks_goes_whole_and_a_local_release_counts(tmp_path, remote):
    one = Clone(tmp_path / "one", remote)
    one.write("tasks/Ship.md", TASK)
    with pytest.raises(SecretFoundError):
        claim(one, KEY)
    claim(one, "first")
    one.write("tasks/Ship.md", TASK)
    claim(one, "second")
    assert "owner: second" in Clone(tmp_path / "two", remote).read("tasks/Ship.md")


def test_a_claim_that_was_never_pushed_can_be_released(pair):
    one, _ = pair
    one.write("tasks/Ship.md", TASK)
    one.sync()
    one.replace("tasks/Ship.md", "status: open", "status: in-progress\nowner: one")
    publish(one.workspace, remote_of(one.workspace), "tasks/Ship.md", lambda _: TASK, "Release")
    assert one.read("tasks/Ship.md") == TASK


def test_one_of_four_clones_wins_even_under_one_name(tmp_path, remote, pair):
    pair[0].write("tasks/Ship.md", TASK)
    converge(*pair)
    clones = [*pair, Clone(tmp_path / "three", remote), Clone(tmp_path / "four", remote)]
    with ThreadPoolExecutor(4) as pool:
        errors = [future.exception() for future in [pool.submit(claim, clone, "same") for clone in clones]]
    assert sorted(map(str, errors)) == ["None", "taken", "taken", "taken"]

import os
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit.admin.lifecycle import initialise
from memkit.format.folders import USES_FOLDER
from memkit.retention.uses import Tally, Use, own_record, read_uses, write_uses
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace


@pytest.fixture(autouse=True)
def settings_file(wiki):
    wiki.root.mkdir()
    (wiki.root / "memkit.toml").write_text("format = 1\n")


@given(st.lists(st.tuples(st.text("ab-é~", min_size=1, max_size=3), st.sampled_from(["hit", "open"]))))
def test_every_use_is_counted_on_one_line_per_page(wiki, events):
    shutil.rmtree(wiki.root / USES_FOLDER, ignore_errors=True)
    write_uses(wiki, [Use(key, kind, "2026-03-04") for key, kind in events])
    keys = {key for key, _ in events}
    for found in (read_uses(wiki.root), read_uses(wiki.root, keys | {"c", "!"})):
        assert {(k, kind): t.times for k in found for kind, t in found[k].items()} == Counter(events)
    assert sum(file.read_bytes().count(b"\n") for file in wiki.root.glob(f"{USES_FOLDER}/*")) == len(keys)


def test_clones_are_summed_and_a_conflict_copy_is_not(wiki):
    write_uses(wiki, [Use("page", "open", "2026-03-04")])
    for name in ("0123456789ab.txt", "0123456789ab 2.txt"):
        (wiki.root / USES_FOLDER / name).write_bytes(b"damaged\r\npage open:2:2026-01-01\r\n")
    assert read_uses(wiki.root, ["page"]) == {"page": {"open": Tally(3, "2026-03-04")}}


def test_processes_lose_no_use(wiki):
    script = (
        "import sys, pathlib; from memkit.retention.uses import *\n"
        "wiki = Workspace(pathlib.Path(sys.argv[1]))\n"
        "for _ in range(20): write_uses(wiki, [Use('page', 'open', '2026-03-04')])"
    )
    running = [subprocess.Popen([sys.executable, "-c", script, wiki.root]) for _ in range(4)]
    assert [process.wait() for process in running] == [0] * 4
    assert read_uses(wiki.root)["page"]["open"].times == 80
    assert os.listdir(wiki.root / USES_FOLDER) == [own_record(wiki).rpartition("/")[2]]


def test_a_use_is_counted_while_the_wiki_is_locked(tmp_path):
    wiki = Workspace(tmp_path / "wiki")
    initialise(wiki)
    with writing(wiki, "Hold the lock"):
        assert write_uses(wiki, [Use("page", "open", "2026-03-04")])


def test_nothing_is_written_without_init_or_through_a_link(wiki, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    uses = [Use("page", "open", "2026-03-04")]
    assert not write_uses(Workspace(outside), uses)
    (wiki.root / "records").symlink_to(outside)
    assert not write_uses(wiki, uses)
    assert not os.listdir(outside)


def test_a_wiki_that_cannot_be_written_is_no_error(wiki):
    (wiki.root / "records").write_text("a file where the folder would go")
    assert not write_uses(wiki, [Use("page", "open", "2026-03-04")])

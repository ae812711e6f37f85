import json
import shutil
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.db.catalog import resolve
from indexer.search.pages import rank
from indexer.text.dates import now
from memkit.redaction import Redactor
from memkit.retention.obsidian import newly_opened
from memkit.retention.scores import break_ties, cold_pages, page_scores
from memkit.retention.tracking import (
    is_plain_words,
    keep_query,
    past_queries,
    record_outside_uses,
    record_search,
    record_use,
)
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace
from tests.kit.support import Cli, git, snapshot


def page(page_type="session", more=""):
    return f"---\ntype: {page_type}\ndate: 2020-01-01\n{more}---\nThe pool timed out.\n"


def wiki_of(root, pages):
    wiki = Workspace(root)
    with writing(wiki, "Add pages") as change:
        for path, text in pages.items():
            change.create(path, text)
    wiki.refresh()
    return wiki


@pytest.fixture(autouse=True)
def two_pages(wiki):
    wiki_of(wiki.root, {"a.md": page(more="id: aaa\n"), "b.md": page(more="id: bbb\n")})


def entry(wiki, ref):
    return resolve(wiki.refresh(), ref)[0]


def cold(wiki, days=0):
    wiki.refresh()
    return {score.entry.path for score in cold_pages(wiki, now().date() + timedelta(days))}


def score_of(wiki, path):
    wiki.refresh()
    return next(score for score in page_scores(wiki) if score.entry.path == path)


def test_a_used_page_goes_cold_later_in_any_copy(wiki, tmp_path):
    record_use(wiki, "open", [entry(wiki, "a")])
    assert (cold(wiki), cold(wiki, 150), cold(wiki, 200)) == ({"b.md"}, {"b.md"}, {"a.md", "b.md"})
    shutil.copytree(wiki.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".git"))
    rows = Cli(wiki.root).json("scores", "--at", "150d")
    assert rows == Cli(tmp_path / "copy").json("scores", "--at", "150d")
    assert (rows[0]["path"], rows[0]["cold"], rows[0]["uses"], rows[0]["last_used"]) == (
        "b.md",
        True,
        0,
        None,
    )


def test_use_stretches_the_half_life_less_and_less(wiki):
    lives = [score_of(wiki, "a.md").half_life]
    for _ in range(3):
        record_use(wiki, "open", [entry(wiki, "a")])
        lives.append(score_of(wiki, "a.md").half_life)
    assert lives[1] - lives[0] > lives[2] - lives[1] > lives[3] - lives[2] > 0
    record_use(wiki, "hit", [entry(wiki, "b")])
    assert lives[0] < score_of(wiki, "b.md").half_life < lives[1]


def test_hits_that_nobody_opens_warm_a_page_only_a_little(wiki):
    record_search(wiki, "pool", [entry(wiki, "a")])
    assert 0.25 <= score_of(wiki, "a.md").score < 0.3
    assert "a.md" in cold(wiki, 1)
    for _ in range(20):
        record_search(wiki, "pool", [entry(wiki, "a")])
    assert 0.4 < score_of(wiki, "a.md").score < 0.55


def test_which_types_go_cold(tmp_path):
    going = {
        "project.md": page("project"),
        "closed.md": page("task", "status: closed\n"),
        "done.md": page("handoff", "status: Done\n"),
        "session.md": page(),
        "decision.md": page("decision"),
    }
    staying = {
        "user.md": page("user"),
        "feedback.md": page("feedback"),
        "pinned.md": page(more="pinned: yes\n"),
        "open.md": page("task", "status: in-progress\n"),
        "undated.md": "No header.\n",
    }
    wiki = wiki_of(tmp_path / "wiki", going | staying)
    assert [score.entry.path for score in cold_pages(wiki)] == list(going)


def test_uses_survive_a_rename(wiki):
    record_use(wiki, "restore", [entry(wiki, "a")])
    (wiki.root / "a.md").rename(wiki.root / "c.md")
    assert cold(wiki) == {"b.md"}


@pytest.mark.parametrize("committed_by", ["nobody", "the user", "memkit"])
def test_a_hand_edit_is_one_use_and_a_new_page_is_none(wiki, committed_by):
    (wiki.root / "a.md").write_text(page(more="id: aaa\n") + "More.\n")
    (wiki.root / "new.md").write_text(page())
    if committed_by == "the user":
        git(wiki.root, "add", ".")
        git(wiki.root, "commit", "-m", "Edit")
    elif committed_by == "memkit":
        with writing(wiki, "Nothing") as change:
            change.keep_hand_edits()
    before = snapshot(wiki.root)
    assert cold(wiki) == {"b.md", "new.md"}
    assert snapshot(wiki.root) == before
    record_outside_uses(wiki)
    record_outside_uses(wiki)
    assert score_of(wiki, "a.md").uses == 1


def test_memkits_own_uncommitted_write_is_no_use(wiki):
    with writing(wiki, "Capture", defer=True) as change:
        change.edit("a.md", lambda text: text + "More.\n")
    assert cold(wiki) == {"a.md", "b.md"}


def test_opening_in_obsidian_counts_once_per_opening(wiki, tmp_path):
    def leave_open(active, *recent):
        leaf = {"id": "1", "type": "leaf", "state": {"type": "markdown", "state": {"file": active}}}
        layout = {"main": {"children": [leaf]}, "active": "1", "lastOpenFiles": recent}
        (wiki.root / ".obsidian").mkdir(exist_ok=True)
        (wiki.root / ".obsidian/workspace.json").write_text(json.dumps(layout))
        record_outside_uses(wiki)
        return [score_of(wiki, path).uses for path in ("a.md", "b.md")]

    assert leave_open("a.md", "photo.png", "gone.md", 7) == leave_open("a.md") == [1, 0]
    assert leave_open("b.md", "a.md") == [1, 1]
    assert leave_open("a.md", "b.md") == [2, 1]
    shutil.copytree(wiki.root, tmp_path / "copy")
    assert score_of(Workspace(tmp_path / "copy"), "a.md").uses == 2
    (wiki.root / ".obsidian/workspace.json").write_text('{"lastOpen')
    assert score_of(wiki, "a.md").uses == 2


@given(st.lists(st.sampled_from("abcdefgh"), max_size=4))
def test_only_files_that_were_opened_are_counted(opened):
    before = after = list("abcde")
    for name in opened:
        after = [name, *(other for other in after if other != name)]
    assert set(after) - set(before) <= set(newly_opened(before, after)) <= set(opened)


def test_an_open_breaks_a_tie_and_a_search_hit_does_not(wiki):
    def ranked():
        return break_ties(wiki, rank(wiki.index, "pool").matches)

    first = ranked()
    record_search(wiki, "pool", [entry(wiki, "b")])
    assert ranked() == first
    record_use(wiki, "open", [entry(wiki, "b")])
    used, unused = ranked()
    assert (first[0].entry.path, used.entry.path) == ("a.md", "b.md")
    assert unused.score < used.score <= 1.1 * unused.score


def test_reads_make_no_commit_and_their_record_rides_with_the_next(wiki):
    memkit, head = Cli(wiki.root), git(wiki.root, "rev-parse", "HEAD")
    memkit("show", "a", "--no-track")
    memkit("search", "pool", "--no-track")
    assert not git(wiki.root, "status", "--porcelain")
    memkit("show", "a")
    memkit("search", "pool zanzibar")
    assert [score_of(wiki, path).uses for path in ("a.md", "b.md")] == [2, 1]
    assert git(wiki.root, "rev-parse", "HEAD") == head
    assert len(git(wiki.root, "status", "--porcelain", "-uall").splitlines()) == 1
    assert not any(b"zanzibar" in content for content in snapshot(wiki.root).values())
    with writing(wiki, "Add a page") as change:
        change.create("c.md", page())
    assert not git(wiki.root, "status", "--porcelain")


def test_past_queries_are_redacted_and_bounded(wiki):
    a, b = entry(wiki, "a"), entry(wiki, "b")
    for query in ("pool", "pool PASSWORD=k8Lm2Qx9vTz4", "pool"):
        record_search(wiki, query, [a])
    found = past_queries(wiki, [a, b])
    assert (found["a.md"][0], len(found["a.md"]), found["b.md"]) == ("pool", 2, [])
    assert not any(b"k8Lm2" in content for content in snapshot(wiki.state).values())
    for _ in range(4000):
        keep_query(wiki, "long question " * 50, [b])
    assert sum(map(len, snapshot(wiki.state / "queries").values())) < 1_100_000
    assert len(past_queries(wiki, [b])["b.md"]) == 1


_WORDS = (
    "my the is was to for set ENV login machine default api auth cookie curl mysql Bearer password token "
)


@given(st.lists(st.sampled_from((_WORDS + "xKqZrTvBnMwLpQs eyJhbGciOi AKIAQWERTYUIOPASDFGH").split())))
def test_the_shortcut_past_redaction_hides_no_secret(words):
    for query in (" ".join(words), " ".join(filter(is_plain_words, words))):
        assert not is_plain_words(query) or Redactor().redact(query) == query


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize(
    ("after", "is_use"),
    [
        ("1. See  [[Old name]] and\r\n   [that](<x/Old name.md>).\r\n1. _Ship_ it\r\n", False),
        ("1. See [[New name|it]] and [New name](x/New%20name.md).\n2. *Ship* it\n", False),
        ("1. See [[Old name]] and [that](<x/Old name.md>).\n2. *Ship* it [[Pool]]\n", True),
        ("1. See [[Old name]] and [that](<x/Old name.md>).\n2. *Drop* it\n", True),
    ],
)
def test_only_a_change_of_words_is_a_use(wiki, after, is_use, committed):
    wiki_of(wiki.root, {"c.md": page() + "1. See [[Old name]] and [that](<x/Old name.md>).\n2. *Ship* it\n"})
    (wiki.root / "c.md").write_bytes((page() + after).encode())
    if committed:
        git(wiki.root, "commit", "-am", "Edit")
    assert ("c.md" not in cold(wiki)) == is_use

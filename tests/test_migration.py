"""A wiki of format 1 becomes one of format 2 at its first write, and loses nothing."""

import shutil
from pathlib import Path

import pytest

from indexer.syntax.page import read_page
from memkit.admin.lint import lint
from memkit.store.change import Change, writing
from tests.kit.clones import Clone, converge
from tests.kit.support import git

HUB, WORK = "projects/shop.md", "projects/shop/work/refunds.md"
END = "<!-- /memkit -->"


def released(folder, fixture="format_1_1"):
    wiki = Clone(shutil.copytree(Path(__file__).with_name(fixture) / "wiki", folder))
    git(wiki.root, "init", "--quiet", "--initial-branch=main")
    save(wiki)
    return wiki


def save(wiki):
    git(wiki.root, "add", "--all")
    git(wiki.root, "commit", "--quiet", "--message", "Before")


def migrate(wiki):
    with writing(wiki.workspace, "Nothing"):
        pass


def turns(wiki):
    pages = [read_page(wiki.root, path) for path in wiki.files() if path.endswith(".md")]
    return {(page.id, turn.id, turn.text) for page in pages if page.id for turn in page.turns if turn.id}


@pytest.mark.parametrize("fixture", ["format_1", "format_1_1"])
def test_a_released_wiki_migrates_in_one_commit(home, fixture):
    wiki = released(home / "old", fixture)
    before = turns(wiki)
    migrate(wiki)
    assert git(wiki.root, "log", "--format=%s").splitlines() == ["Migrate the wiki to format 2", "Before"]
    assert git(wiki.root, "status", "--porcelain") == "" and "format = 2\n" in wiki.read("memkit.toml")
    assert sum("`memkit tidy`" in notice for notice in wiki.notices) == 1
    assert turns(wiki) == before and list(lint(wiki.workspace)) == []
    assert "![[overviews/Home overview]]" in wiki.read("Home.md")
    assert '.contains("/templates/")' in wiki.read("views/Notes.base")
    assert "Latest sessions" in wiki.read("overviews/Home overview.md")
    assert not any(b"memkit:overview" in data for path, data in wiki.files().items() if path[0] != "o")


def test_typed_words_stay_and_what_an_old_forget_left_goes(home):
    wiki = released(home / "old")
    forgotten = "  - Outcome: “The zebra ledger is wrong.” ↗ ‹redacted:forgotten›\n"
    wiki.replace(HUB, END, f"{forgotten}- Ask finance first\n## My own heading\n{END}")
    wiki.replace(HUB, "now uses spaces.”", "now uses spaces, thankfully.”")
    wiki.replace(WORK, END, f"{END}\n\nRefunds are on hold.")
    wiki.write("Mine.md", "See [[refunds.py (billing)]].\n")
    migrate(wiki)
    hub = git(wiki.root, "show", f"HEAD:{HUB}")
    assert all(
        words in hub for words in ("Ask finance first", "## My own heading", "thankfully", "opens at nine")
    )
    assert hub.count("Outcome:") == 1 and "Timeline" not in hub and "zebra" not in hub
    assert "Refunds are on hold." in git(wiki.root, "show", "HEAD:projects/shop/refunds.md")
    assert list(lint(wiki.workspace)) == []


def test_a_migration_that_is_stopped_at_any_write_ends_the_same(home, monkeypatch):
    def typed_on(name):
        wiki = released(home / name)
        wiki.replace(WORK, END, f"Refunds are on hold.\n{END}")
        return wiki

    whole, replace = typed_on("whole"), Change.replace
    migrate(whole)
    for stop in range(1, 7):
        wiki, writes = typed_on(f"stopped-{stop}"), iter(range(stop - 1))

        def replace_then_stop(*arguments, writes=writes):
            replace(*arguments)
            if next(writes, None) is None:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Change, "replace", replace_then_stop)
            migrate(wiki)
        migrate(wiki)
        assert wiki.files() == whole.files() and git(wiki.root, "rev-list", "--count", "HEAD") == "2"


@pytest.mark.parametrize("how", ["git", "sync"])
def test_two_clones_that_migrate_separately_merge_cleanly(home, remote, how):
    one = released(home / "one")
    git(one.root, "remote", "add", "origin", str(remote))
    git(one.root, "push", "--quiet", "--set-upstream", "origin", "main")
    git(home, "clone", "--quiet", "--branch=main", str(remote), "two")
    two = Clone(home / "two")
    one.replace(HUB, END, f"Ask finance first.\n{END}")
    two.replace(WORK, END, f"Refunds are on hold.\n{END}")
    for wiki in (one, two):
        save(wiki)
        migrate(wiki)
    if how == "git":
        git(one.root, "push", "--quiet")
        git(two.root, "pull", "--quiet", "--no-rebase", "--no-edit")
    else:
        converge(one, two)
    assert "Ask finance first." in two.read(HUB) and "<<<<" not in two.read(HUB)
    assert "Refunds are on hold." in two.read("projects/shop/refunds.md")

"""No write or removal takes more than it should."""

import pytest

from indexer.db.catalog import Scope, entries
from indexer.errors import MemkitError
from memkit.admin.projects import merge_projects
from memkit.compaction.restoring import restore_pages
from memkit.notes.remembering import remember
from memkit.removal.forgetting import Target, forget
from memkit.store.change import writing
from tests.kit.clones import KEY, Clone, backups, compact, long_turns
from tests.kit.support import claude_log, configure, git

COMMITS_OFF = "[git]\ncommit = false\n"


@pytest.fixture
def clone(tmp_path):
    """A wiki with one session."""
    clone = Clone(tmp_path / "wiki")
    clone.take(claude_log(tmp_path, "s1", long_turns(6)))
    return clone


@pytest.mark.parametrize("why", ["commits off", "ignored", "rebase", "secret", "assumed unchanged", ""])
def test_text_that_git_cannot_take_is_backed_up_before_it_goes(wiki, notices, why):
    with writing(wiki, "Start") as change:
        change.create(".gitignore", "Ignored.md\n")
        change.create("Page.md", "first\n")
    path = "Ignored.md" if why == "ignored" else "Page.md"
    if why == "commits off":
        configure(COMMITS_OFF)
    elif why == "rebase":
        (wiki.root / ".git/rebase-merge").mkdir()
    elif why == "assumed unchanged":
        git(wiki.root, "update-index", "--assume-unchanged", path)
    (wiki.root / path).write_text(f"typed by hand {KEY if why == 'secret' else ''}\n")
    with writing(wiki, "Replace") as change:
        change.replace(path, change.read(path), b"other\n")
    assert ("typed by hand" in backups(wiki.root)) == bool(why)
    assert any(".memkit/backups" in notice.replace("\\", "/") for notice in notices) == bool(why)
    assert ("typed by hand" in git(wiki.root, "log", "-p")) != bool(why)


def test_writes_that_drop_nothing_make_no_backup(tmp_path):
    configure(COMMITS_OFF)
    clone = Clone(tmp_path / "wiki")
    for count in (6, 8):
        clone.take(claude_log(tmp_path, "s1", long_turns(count)))
    compact(clone, clone.sessions()[0].id)
    assert not backups(clone.root)


def test_forget_reaches_backups_here_and_in_other_clones(pair):
    one, two = pair
    note = remember(one.workspace, "The supplier is zorblatt", project="")
    one.sync()
    two.sync()
    configure(COMMITS_OFF)
    for clone in pair:
        clone.write("Other.md", "unrelated\n")
        clone.replace(note.path, "is zorblatt\n", "is zorblatt, still\n")
        with writing(clone.workspace, "Edit") as change:
            change.edit(note.path, lambda text: text.replace(", still", ""))
            change.replace("Other.md", b"unrelated\n", None)
        assert "zorblatt" in backups(clone.root)
    configure("")
    forget(one.workspace, Target(note.ref))
    one.sync()
    two.sync()
    assert [backups(clone.root) for clone in pair] == ["unrelated\n"] * 2


@pytest.mark.parametrize("copy", ["with its id", "without its id", "deleted since"])
def test_forgetting_a_copy_of_a_session_spares_the_original(clone, copy):
    (page,) = clone.sessions()
    clone.write("Copy.md", page.text.replace(f"id: {page.id}\n", "") if "without" in copy else page.text)
    if copy == "deleted since":
        for _ in range(2):
            git(clone.root, "add", "--all")
            git(clone.root, "commit", "-m", "By hand")
            (clone.root / "Copy.md").unlink(missing_ok=True)
    forget(clone.workspace, Target("Copy.md"))
    assert clone.read(page.path) == page.text
    assert "Copy.md" not in clone.files()
    with pytest.raises(MemkitError):
        restore_pages(clone.workspace, ["Copy.md"])


def test_restoring_one_copy_leaves_the_original_for_the_other(clone):
    (page,) = clone.sessions()
    compact(clone, page.id)
    clone.write("Copy.md", clone.read(page.path))
    with pytest.raises(MemkitError, match="could be 2 pages"):
        restore_pages(clone.workspace, [page.id])
    restore_pages(clone.workspace, ["Copy.md"])
    assert list(clone.root.glob("archive/*.md"))
    clone.notices.clear()
    restore_pages(clone.workspace, [page.path])
    assert not clone.notices
    assert clone.read(page.path) == page.text
    assert not list(clone.root.glob("archive/*.md"))


def test_a_refiled_page_takes_its_original_along(clone):
    (page,) = clone.sessions()
    compact(clone, page.id)
    clone.replace(page.path, "project: shop", "project: billing\nchecked: by Ingrid")
    clone.replace(page.path, "## Facts\n\n", "## Facts\n\n- A fact of my own\n")
    index = clone.workspace.refresh()
    assert index.rows("SELECT project FROM pages WHERE archived") == [("billing",)]
    forget(clone.workspace, Target(project="shop"))
    assert list(clone.root.glob("archive/*.md"))
    restore_pages(clone.workspace, [page.id])
    assert "project: billing\nchecked: by Ingrid" in clone.read(page.path)
    assert clone.said() == long_turns(6)
    assert any("memkit history" in notice for notice in clone.notices)


def test_an_old_version_comes_back_under_the_projects_new_name(clone):
    (page,), first = clone.sessions(), git(clone.root, "rev-parse", "HEAD")
    merge_projects(clone.workspace, "shop", "store")
    restore_pages(clone.workspace, [page.id], first)
    assert [entry.project for entry in entries(clone.workspace.refresh(), Scope(types=["session"]))] == [
        "store"
    ]
    assert "projects/shop" not in clone.read(page.path)


def test_copies_that_two_clones_make_of_one_note_stay_apart(pair):
    one, two = pair
    note = remember(one.workspace, "Deploys happen on Tuesdays", project="")
    one.sync()
    two.sync()
    for clone, word in zip(pair, ("Backups", "Audits"), strict=True):
        clone.write(f"notes/{word}.md", clone.read(note.path).replace("Deploys", word))
        assert not clone.sync().conflicts
    assert {"notes/Backups.md", "notes/Audits.md", note.path} <= two.files().keys()


def test_forget_follows_a_moved_file_and_spares_a_copy_made_elsewhere(pair):
    one, two = pair
    note = remember(one.workspace, "Deploys happen on Tuesdays", project="")
    one.write("Bare.md", "zorblatt\n")
    one.sync()
    two.sync()
    two.write("notes/Backups.md", two.read(note.path).replace("Deploys", "Backups"))
    (two.root / "Bare.md").rename(two.root / "Moved.md")
    for ref in (note.ref, "Bare.md"):
        forget(one.workspace, Target(ref))
    one.sync()
    two.sync()
    assert {"notes/Backups.md", note.path, "Moved.md"} & two.files().keys() == {"notes/Backups.md"}


def test_a_record_that_icloud_took_away_is_not_started_afresh(wiki):
    with writing(wiki, "Record") as change:
        change.create("records/.forgotten.txt.icloud", "bplist00")
        with pytest.raises(MemkitError, match="iCloud"):
            change.append_lines("records/forgotten.txt", ["page abc"])


def test_a_page_in_a_submodule_does_not_hold_up_other_commits(wiki, notices):
    with writing(wiki, "Start") as change:
        change.create("Page.md", "first\n")
    git(wiki.root, "clone", ".", "shared")
    git(wiki.root, "add", "shared")
    with writing(wiki, "Edit") as change:
        for path in ("shared/Page.md", "Page.md"):
            change.edit(path, lambda text: text + "second\n")
    assert (git(wiki.root, "show", "HEAD:Page.md"), notices) == ("first\nsecond", [])

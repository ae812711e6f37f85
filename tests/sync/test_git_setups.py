"""Repositories as people have them: filters, line ends, ignore rules, branches and other formats."""

import os
import subprocess

import pytest

from indexer.errors import MemkitError
from memkit.compaction.restoring import restore_pages
from memkit.removal.scrubbing import scrub
from memkit.sync.publishing import publish, remote_of
from tests.kit.clones import KEY, Clone, backups, compact, in_git, long_turns, use_cipher
from tests.kit.support import claude_log, git

NOTE = "notes/Supplier.md"


def pushed(remote):
    return git(remote, "ls-tree", "-r", "--name-only", "main").splitlines()


def change_on_remote(clone, path, old, new):
    workspace = clone.workspace
    publish(workspace, remote_of(workspace), path, lambda text: text.replace(old, new), f"Claim as {new}")


@pytest.fixture
def encrypted(pair):
    """The first clone has pushed a filtered note; the second has not heard of the filter."""
    use_cipher()
    pair[0].write(".gitattributes", "notes/** filter=cipher\nsessions/** filter=cipher\n")
    pair[0].write(NOTE, "In Bergen.\n\nCall Mondays.\n")
    pair[0].sync()
    return pair


def test_filtered_pages_are_merged_and_published_with_no_plain_text_in_git(encrypted, remote):
    one, two = encrypted
    two.write("Mine.md", "So that the filter arrives in a true merge.\n")
    two.sync()
    two.replace(NOTE, "Mondays", "Fridays")
    change_on_remote(one, NOTE, "Bergen", "Tromso")
    assert not two.sync().conflicts
    one.sync()
    assert one.read(NOTE) == two.read(NOTE) == "In Tromso.\n\nCall Fridays.\n"
    for folder in (one.root, two.root, remote):
        assert not any(in_git(folder, word) for word in ("Bergen", "Tromso", "Fridays"))


def test_a_filter_that_is_missing_or_fails_is_named_and_nothing_passes_it(encrypted, remote):
    one, two = encrypted
    for command in ("clean", "smudge"):
        git(".", "config", "--global", f"filter.cipher.{command}", "false")
    one.write("notes/New.md", "zorblatt\n")
    for _ in ("fails", "missing"):
        for clone in encrypted:
            with pytest.raises(MemkitError, match="cipher"):
                clone.sync()
        git(".", "config", "--global", "filter.cipher.required", "false")
        git(".", "config", "--global", "--remove-section", "filter.cipher")
    assert NOTE not in two.files()
    assert not in_git(one.root, "zorblatt")


def test_restore_scan_and_scrub_see_through_a_filter(encrypted):
    one, _ = encrypted
    first = git(one.root, "rev-parse", "HEAD")
    one.replace(NOTE, "Bergen", KEY)
    git(one.root, "commit", "-am", "By hand")
    one.replace(NOTE, KEY, "Oslo")
    with pytest.raises(MemkitError, match="secret"):
        one.sync()
    assert scrub(one.workspace, history=True).commits == 1
    one.sync()
    commits = git(one.root, "rev-list", "HEAD", "--", NOTE).split()
    history = "".join(git(one.root, "cat-file", "--filters", f"{commit}:{NOTE}") for commit in commits)
    assert "redacted" in history
    assert KEY not in history
    restore_pages(one.workspace, [NOTE], first)
    assert one.read(NOTE) == "In Bergen.\n\nCall Mondays.\n"
    assert not in_git(one.root, "Mondays")


@pytest.mark.parametrize("rule", [".gitignore:sessions/", ".gitattributes:sessions/** filter=cipher"])
def test_the_original_of_a_private_page_is_as_private(tmp_path, pair, remote, rule):
    use_cipher()
    one, _ = pair
    one.write(*rule.split(":"))
    one.take(claude_log(tmp_path, "s1", long_turns(6)))
    compact(one, one.sessions()[0].id)
    one.sync()
    assert not in_git(remote, "stock3x5")


def test_line_ends_follow_the_attributes_and_are_no_edit(pair):
    one, two = pair
    one.write(".gitattributes", "notes/*.md text eol=crlf\n")
    one.write(NOTE, "In Bergen.\r\n")
    one.write("notes/Gone.md", "Soon.\r\n")
    one.sync()
    two.sync()
    assert two.read(NOTE) == "In Bergen.\r\n"
    (one.root / "notes/Gone.md").unlink()
    one.sync()
    two.sync()
    assert "notes/Gone.md" not in two.files()


def test_litter_and_placeholders_are_neither_pushed_nor_deletions(pair, remote):
    one, _ = pair
    before = pushed(remote)
    for name in (".DS_Store", "notes/._Plan.md", "Thumbs.db", ".Home.md.swp", ".Home.md.icloud"):
        one.write(name, "litter")
    (one.root / "Home.md").unlink()
    one.sync()
    assert pushed(remote) == before


def test_an_ignored_file_is_not_merged_into_one_that_arrives(pair, remote):
    one, two = pair
    two.write(".git/info/exclude", "notes/\n")
    two.write(NOTE, "zorblatt\n")
    one.write(NOTE, "In Bergen.\n")
    for clone in (one, two, two):
        clone.sync()
    assert (two.read(NOTE), backups(two.root)) == ("In Bergen.\n", "zorblatt\n")
    assert not in_git(remote, "zorblatt")


def test_a_side_branch_reaches_only_a_branch_of_its_own_name(pair, remote):
    one, _ = pair
    git(one.root, "switch", "--create", "draft", "origin/main")
    one.write(NOTE, "Not ready.\n")
    for attempt in (one.sync, lambda: change_on_remote(one, NOTE, "Not", "Now")):
        with pytest.raises(MemkitError, match="side branch `draft`"):
            attempt()
    git(one.root, "push", "-u", "origin", "draft")
    one.replace(NOTE, "Not", "Nearly")
    one.sync()
    assert git(remote, "show", f"draft:{NOTE}") == "Nearly ready."
    assert NOTE not in pushed(remote)


def test_a_failed_commit_stops_sync_and_scrub(pair):
    one, _ = pair
    one.write(NOTE, "The supplier is zorblatt.\n")
    one.sync()
    git(one.root, "config", "filter.pictures.clean", "false")
    one.write(".git/info/attributes", "*.png filter=pictures\n")
    one.write("Dock.png", "picture")
    for attempt in (one.sync, lambda: scrub(one.workspace, "zorblatt", history=True)):
        with pytest.raises(MemkitError, match=r"cannot be committed.*Dock\.png"):
            attempt()


def test_names_that_differ_only_by_case(pair):
    one, two = pair
    if (one.root / "home.md").exists():
        pytest.skip("needs a disk that tells case apart")
    one.write("Plan.md", "Upper.\n")
    one.write("plan.md", "Lower.\n")
    one.sync()
    assert any("Plan.md and plan.md" in notice for notice in one.notices)
    two.write(".git/head", "")  # as a disk that ignores case would answer
    two.sync()
    pages = {path.lower(): data for path, data in two.files().items() if path.lower().startswith("plan")}
    assert sorted(pages.values()) == [b"Lower.\n", b"Upper.\n"]


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_other_repository_formats_sync_and_are_scrubbed(tmp_path, option):
    one, remote = Clone(tmp_path / "one"), tmp_path / "remote.git"
    for place in (["--bare", remote], [one.root]):
        if subprocess.run(["git", "init", "-qb", "main", option, *place], capture_output=True).returncode:
            pytest.skip(f"this git lacks {option}")
    git(one.root, "remote", "add", "origin", remote)
    one.write(NOTE, "The supplier is zorblatt.\n")
    one.sync()
    git(one.root, "tag", "-am", "For zorblatt", "v1")
    assert Clone(tmp_path / "two", remote).read(NOTE) == one.read(NOTE)
    assert scrub(one.workspace, "zorblatt", history=True).epoch == 2
    assert not in_git(one.root, "zorblatt")
    assert git(one.root, "rev-parse", "v1^{commit}") in git(one.root, "rev-list", "HEAD")


@pytest.mark.parametrize("header", ["", "---\ntype: project\n---\n\n"])
def test_pages_encrypted_before_the_attributes_were_committed_are_scrubbed(pair, header):
    use_cipher()
    one, two = pair
    one.write("notes/Plain.md", "From before the filter.\n")
    one.sync()
    one.write(".gitattributes", "notes/** filter=cipher\n")
    one.write(NOTE, f"{header}The supplier is zorblatt.\n")
    one.write("notes/Kept.md", f"{header}Call on Mondays.\n")
    git(one.root, "add", NOTE, "notes/Kept.md")
    git(one.root, "commit", "-m", "By hand")
    one.sync()
    two.sync()
    scrub(one.workspace, "zorblatt", history=True)
    git(one.root, "push", "--force", "origin", "HEAD")
    two.sync()
    commits = git(one.root, "rev-list", "HEAD", "--", NOTE).split()
    assert all("redacted" in git(one.root, "cat-file", "--filters", f"{each}:{NOTE}") for each in commits)
    for clone in pair:
        assert clone.read("notes/Kept.md") == f"{header}Call on Mondays.\n"
        assert clone.read("notes/Plain.md") == "From before the filter.\n"


def test_a_page_from_before_the_filter_is_not_emptied_by_it(pair):
    use_cipher()
    one, two = pair
    one.write("notes/Plain.md", "From before the filter.\n")
    os.utime(one.root / "notes/Plain.md", (0, 1e9))  # git does not read an old file again, so it stays plain
    one.sync()
    one.write(".gitattributes", "notes/** filter=cipher\n")
    one.sync()
    assert git(one.root, "cat-file", "blob", "HEAD:notes/Plain.md").strip() == "From before the filter."
    two.sync()
    assert two.read("notes/Plain.md") == "From before the filter.\n"

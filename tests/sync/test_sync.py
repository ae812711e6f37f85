import os
import shlex
import sys

import pytest

from indexer.errors import MemkitError
from memkit.admin.lifecycle import initialise
from memkit.git.objects import Objects
from memkit.git.repository import Repository
from memkit.store import checkout
from memkit.sync.remote import OfflineError, RefusedError
from memkit.sync.run import unpushed
from memkit.sync.scanning import SecretFoundError
from tests.kit.clones import KEY, Clone, converge, in_git
from tests.kit.support import Cli, claude_log, git

TEXTS = ["why does the pool time out", "it is capped at ten", "raise it then", "raised to twenty"]


def note(page_id, body):
    return f"---\ntype: decision\nid: {page_id}\n---\n{body}\n"


def test_the_command_reports_a_conflict_and_lint_names_it(pair):
    one, two = pair
    one.write("notes/Plan.md", "use red\n")
    converge(one, two)
    one.write("notes/Plan.md", "use green\n")
    two.write("notes/Plan.md", "use blue\n")
    one.sync()
    memkit = Cli(two.root)
    assert memkit.json("sync")["conflicts"] == ["notes/Plan.md"]
    assert {"use green", "use blue"} < set(two.read("notes/Plan.md").split("\n"))
    assert "notes/Plan.md" in [row["path"] for row in memkit.json("lint", status=1)]
    assert not (two.root / ".git/MERGE_HEAD").exists()


def test_machines_that_imported_before_they_had_a_remote_share_one_page(tmp_path, remote):
    one, two = Clone(tmp_path / "one"), Clone(tmp_path / "two")
    one.take(claude_log(tmp_path / "a", "s1", TEXTS[:2]))
    two.take(claude_log(tmp_path / "b", "s1", TEXTS), project="other")
    for clone in (one, two):
        git(clone.root, "remote", "add", "origin", remote)
    converge(one, two)
    assert one.said() == TEXTS
    assert "conflicts" not in one.sessions()[0].fields


def test_a_deletion_holds_against_another_machines_import(tmp_path, pair):
    one, two = pair
    logs = claude_log(tmp_path / "logs", "s1", TEXTS), claude_log(tmp_path / "logs", "s2", ["other words"])
    for clone in pair:
        clone.take(logs[0].parent, project="shop")
    other, page = one.sessions()
    (one.root / other.path).unlink()
    turn = page.turns[2]
    one.write(page.path, page.text[: turn.start] + page.text[turn.end :])
    converge(one, two)
    assert two.said() == [TEXTS[0], *TEXTS[2:]]


def test_a_page_is_followed_through_renames(pair):
    one, two = pair
    one.write("notes/Old.md", note("abc", "a\nb"))
    one.write("Plain.md", "a\nb\n")
    converge(one, two)
    (one.root / "notes/Old.md").rename(one.root / "notes/New.md")
    (one.root / "Plain.md").rename(one.root / "Moved.md")
    one.replace("notes/New.md", "a\nb", "A\nb")
    two.replace("notes/Old.md", "a\nb", "a\nB")
    two.write("Plain.md", "a\nB\n")
    converge(one, two)
    assert (two.read("notes/New.md"), two.read("Moved.md")) == (note("abc", "A\nB"), "a\nB\n")
    assert not {"notes/Old.md", "Plain.md"} & two.files().keys()


def test_two_pages_at_one_path_both_stay_and_links_follow(pair):
    one, two = pair
    one.write("notes/Plan.md", note("aaaa1111", "first"))
    one.write("assets/chart.png", b"\0one")
    one.write("drafts", "a file")
    two.write("notes/plan.md", note("bbbb2222", "second"))
    two.write("notes/Index.md", "see [[plan]]\n")
    two.write("assets/chart.png", b"\0two")
    two.write("drafts/Idea.md", "in a folder")
    converge(one, two)
    assert "first" in one.read("notes/Plan.md")
    assert "second" in one.read("notes/plan (2222).md")
    assert one.read("notes/Index.md") == "see [[notes/plan (2222)]]\n"
    assert {b"\0one", b"\0two", b"a file", b"in a folder"} < set(one.files().values())


@pytest.mark.parametrize("writes", [0, 2])
def test_a_sync_that_dies_while_it_writes_is_finished_by_the_next_writer(pair, monkeypatch, writes):
    one, two = pair
    one.write("a.md", "old\n")
    converge(one, two)
    one.write("a.md", "theirs\n")
    one.write("b.md", "new\n")
    two.write("a.md", "ours\n")
    one.sync()
    real, done = checkout._write, []

    def dying(*arguments, **options):
        if len(done) < writes:
            done.append(real(*arguments, **options))
        if len(done) == writes:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkout, "_write", dying)
        two.sync()
    two.write("b.md", "new\nand typed meanwhile\n")
    initialise(two.workspace)
    converge(two, one)
    assert one.read("a.md") == "<<<<<<< local\nours\n=======\ntheirs\n>>>>>>> remote\n"
    assert one.read("b.md") == "new\nand typed meanwhile\n"


def push_raw(clone, files):
    """What a remote's other user could commit with plain git: contents and a mode by path."""
    objects = Objects(Repository.find(clone.root))
    head = objects.repository.head()
    tree = objects.tree(head) | {path: objects.add(*file) for path, file in files.items()}
    git(clone.root, "push", "--quiet", "origin", f"{objects.commit(tree, [head], 'Raw')}:refs/heads/main")


def test_links_and_odd_paths_from_a_remote_never_reach_the_disk(tmp_path, pair):
    one, two = pair
    link = (os.fsencode(tmp_path), "120000")
    odd = {".memkit/checkout": (b"x",), "a\nb.md": (b"x",), "x" * 300: (b"x",), "records": (b"x",)}
    push_raw(one, {"notes": link, "Page.md": link, "shortcut": link, "Good.md": (b"fine\n",), **odd})
    converge(two, one)
    assert two.read("Good.md") == "fine\n"
    assert not any(os.path.lexists(two.root / path) for path in ("notes", "Page.md", "shortcut", "a\nb.md"))
    assert any("Page.md" in notice for notice in two.notices)
    assert "shortcut" in git(two.root, "ls-tree", "--name-only", "HEAD")


def test_a_local_link_stays_on_its_machine(tmp_path, pair):
    one, two = pair
    (one.root / "Linked [1].md").symlink_to(tmp_path)
    for clone in (one, two, one):
        clone.sync()
    assert (one.root / "Linked [1].md").is_symlink()
    assert not os.path.lexists(two.root / "Linked [1].md")
    assert git(one.root, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [(b"format = 3", "Upgrade"), (b"= =", "TOML"), (b"redact.patterns = '('", "RE2")],
)
def test_unusable_settings_are_refused_before_anything_changes(pair, settings, complaint):
    one, two = pair
    push_raw(one, {"memkit.toml": (settings,), "New.md": (b"x",)})
    before = two.files()
    with pytest.raises(MemkitError, match=complaint):
        two.sync()
    assert two.files() == before


def test_a_pasted_key_never_leaves_and_one_command_cleans_up(pair, remote):
    one, two = pair
    one.write("Keys.md", f"token {KEY}\n")
    with pytest.raises(SecretFoundError, match=r"Keys\.md:1"):
        one.sync()
    git(one.root, "add", "Keys.md")
    git(one.root, "commit", "--quiet", "-m", f"Add {KEY}")
    one.write("Keys.md", "the token is in the vault\n")
    one.write("Other.md", f"again {KEY}\n")
    two.write("Two.md", "meanwhile\n")
    two.sync()
    memkit = Cli(one.root)
    assert KEY not in memkit("sync", status=1).stderr
    (one.root / "Other.md").unlink()
    assert "Keys.md:1" in memkit("sync", status=1).stderr
    one.write("Third.md", f"once more {KEY}\n")
    memkit("sync", "--clean")
    converge(one, two)
    assert two.read("Keys.md") == "the token is in the vault\n"
    assert two.read("Third.md").startswith("once more ‹redacted")
    assert not in_git(remote, KEY) and not in_git(one.root, KEY)


@pytest.mark.parametrize(
    ("path", "data"),
    [
        (f"{KEY}.md", b"x"),
        ("a.md", KEY.encode("utf-16")),
        ("a.md", f"{KEY[:9]}\u200b{KEY[9:]}"),
        ("a.txt", KEY),
    ],
    ids=["name", "utf-16", "invisible", "not a page"],
)
def test_a_key_is_found_wherever_a_commit_holds_it(pair, path, data):
    one, _ = pair
    one.write(path, data)
    git(one.root, "add", "--all")
    git(one.root, "commit", "--quiet", "-m", "Add")
    with pytest.raises(SecretFoundError) as stopped:
        one.sync()
    assert KEY not in str(stopped.value)


def test_an_outside_scanner_must_exist_and_pass(pair, home, tmp_path):
    one, _ = pair
    script = tmp_path / "scanner.py"
    script.write_text(
        "import pathlib, sys\n"
        "bad = [f for f in pathlib.Path(sys.argv[1]).rglob('*.md') if 'forbidden' in f.read_text()]\n"
        "print(*bad)\nsys.exit(len(bad))\n"
    )
    config = home / ".config/memkit/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text('sync.scanner = "no-such-scanner"')
    one.write("Fine.md", "fine")
    with pytest.raises(MemkitError, match="not found"):
        one.sync()
    config.write_text(f"sync.scanner = {shlex.join([sys.executable, str(script)])!r}")
    assert one.sync().pushed == 1
    one.write("Bad.md", "forbidden")
    with pytest.raises(MemkitError, match=r"exited with 1 on Bad\.md"):
        one.sync()
    assert unpushed(one.workspace) == 1


def test_offline_is_told_from_refused(pair, remote):
    one, _ = pair
    one.write("a.md", "kept")
    hook = remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho closed for the day\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(RefusedError, match="closed for the day"):
        one.sync()
    remote.rename(remote.with_name("gone"))
    with pytest.raises(OfflineError):
        one.sync()
    assert unpushed(one.workspace) == 1


def test_a_failed_clone_leaves_nothing(tmp_path):
    with pytest.raises(OfflineError):
        Clone(tmp_path / "new", tmp_path / "missing.git")
    assert not (tmp_path / "new").exists()


def test_a_wiki_inside_a_code_repository_is_committed_and_not_pushed(tmp_path, remote):
    git(tmp_path, "clone", "--quiet", remote, "code")
    wiki = Clone(tmp_path / "code/wiki")
    wiki.write("Page.md", "by hand")
    assert wiki.sync().remote == ""
    assert "wiki/Page.md" in git(tmp_path / "code", "ls-tree", "-r", "HEAD")
    assert git(remote, "for-each-ref") == ""

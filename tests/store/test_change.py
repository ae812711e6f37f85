"""Writes beside people, their editors and their own git work."""

import os
import subprocess

import pytest

from indexer.errors import MemkitError
from memkit.store.change import writing
from memkit.store.writes import EditedMeanwhileError
from memkit.workspace.workspace import Workspace
from tests.kit.support import configure, git, snapshot


@pytest.fixture
def told():
    return []


@pytest.fixture
def workspace(home, told):
    return Workspace(home / "memkit", notify=told.append)


def write(workspace, path, text="text\n", **options):
    with writing(workspace, f"Write {path}", **options) as change:
        change.create(path, text)


def subjects(folder):
    return git(folder, "log", "--format=%s").splitlines()


@pytest.fixture
def code(tmp_path):
    folder = tmp_path / "code"
    folder.mkdir()
    git(folder, "init", "-q")
    (folder / "app.py").write_text("one\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "start")
    return folder


def test_a_new_wiki_is_its_owners_alone_and_needs_no_git_name(workspace):
    write(workspace, "a.md")
    workspace.refresh()
    assert subjects(workspace.root) == ["Write a.md"]
    if os.name == "posix":
        assert workspace.root.stat().st_mode & 0o077 == os.stat(workspace.index.file).st_mode & 0o077 == 0


def test_a_newer_format_is_refused_by_name(memkit):
    memkit.wiki.mkdir()
    (memkit.wiki / "memkit.toml").write_text("format = 3\n")
    for command in ("status", "init"):
        assert "format 3" in memkit(command, status=1).stderr
    assert list(snapshot(memkit.wiki)) == ["memkit.toml"]


def test_a_save_in_the_editor_is_never_overwritten(workspace):
    write(workspace, "a.md")
    file = workspace.root / "a.md"

    def append_while_the_user_saves(text):
        if "mine" not in text:
            file.write_text(text + "mine\n")
        return text + "memkit's\n"

    with writing(workspace, "Append") as change:
        change.edit("a.md", append_while_the_user_saves)
        with pytest.raises(EditedMeanwhileError):
            change.replace("a.md", b"text\n", b"stale")
    assert file.read_text() == "text\nmine\nmemkit's\n"


def test_a_hand_edit_with_a_secret_is_named_and_stays_out_of_git(workspace, told):
    write(workspace, "a.md")
    (workspace.root / "a.md").write_text("text\nDB_PASSWORD=hunter22xyz\n")
    for _ in range(2):
        with writing(workspace, "Append") as change:
            change.edit("a.md", lambda text: text + "more\n")
    assert "a.md:2 holds a secret" in told[0]
    assert "hunter22" not in git(workspace.root, "log", "-p")
    assert (workspace.root / "a.md").read_text().endswith("more\nmore\n")


def test_in_a_code_repository_only_memkits_paths_are_committed(code):
    (code / "app.py").write_text("staged\n")
    git(code, "add", "app.py")
    hook = code / ".git" / "hooks" / "pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    write(Workspace(code / "docs" / "wiki"), "a.md")
    assert all(
        path.startswith("docs/wiki/")
        for path in git(code, "diff", "--name-only", "HEAD~", "HEAD").split("\n")
    )
    assert git(code, "status", "--porcelain") == "M  app.py"


def test_during_a_rebase_the_page_is_saved_and_committed_later(code, told):
    workspace = Workspace(code / "wiki", notify=told.append)
    (code / ".git" / "rebase-merge").mkdir()
    write(workspace, "a.md")
    assert "Saved, but not committed: a rebase is under way" in told[0]
    assert (code / "wiki" / "a.md").exists() and subjects(code) == ["start"]
    (code / ".git" / "rebase-merge").rmdir()
    write(workspace, "b.md")
    assert git(code, "status", "--porcelain") == ""


def test_a_wiki_that_its_repository_ignores_gets_its_own(code):
    (code / ".gitignore").write_text("wiki/\n")
    write(Workspace(code / "wiki"), "a.md")
    assert subjects(code) == ["start"] and subjects(code / "wiki") == ["Write a.md"]


def test_another_tool_may_commit_too_or_be_left_to_do_it(workspace):
    write(workspace, "a.md")
    write(workspace, "b.md", defer=True)
    git(workspace.root, "add", "-A")
    git(workspace.root, "commit", "-qm", "vault backup")
    write(workspace, "c.md")
    configure("git.commit = false")
    write(workspace, "d.md")
    assert subjects(workspace.root) == ["Write c.md", "vault backup", "Write a.md"]
    assert (workspace.root / "d.md").exists()


def test_a_lock_that_a_killed_git_left_is_cleared(workspace):
    write(workspace, "a.md")
    for name in ("index.lock", "refs/heads/main.lock"):
        (workspace.root / ".git" / name).touch()
    write(workspace, "b.md")
    assert subjects(workspace.root)[0] == "Write b.md"


def test_nothing_is_written_through_a_link_out_of_the_wiki(workspace, tmp_path):
    write(workspace, "a.md")
    (workspace.root / "notes").symlink_to(tmp_path)
    for path in ("notes/x.md", "../x.md", ".git/x"):
        with pytest.raises(MemkitError, match="leads out of the wiki"):
            write(workspace, path)


def test_a_vaults_own_folders_and_files_are_used_and_kept(memkit):
    (memkit.wiki / "Notes").mkdir(parents=True)
    (memkit.wiki / "Notes" / "Mine.md").write_text("mine")
    (memkit.wiki / "home.md").write_text("my home")
    before = snapshot(memkit.wiki)
    memkit("init")
    assert memkit.json("remember", "Mine")["path"].startswith("Notes/Mine (")
    after = snapshot(memkit.wiki)
    assert after.items() >= before.items() and "Home.md" not in after


def test_init_warns_of_a_synced_folder(memkit, home):
    assert "can damage .git" in memkit("init", "--wiki", home / "Dropbox" / "vault").stderr


def test_twelve_processes_open_a_new_wiki_at_once(memkit):
    commands = [memkit.command("remember", f"Fact {word}") for word in ("alpha", "bravo", "delta", "gamma")]
    commands += [memkit.command("init")] * 4 + [memkit.command("search", "fact")] * 4
    memkit.wiki.mkdir()
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in running] == [0] * 12
    assert len(memkit.json("search", "alpha bravo delta gamma")) == 4
    git(memkit.wiki, "fsck", "--strict")

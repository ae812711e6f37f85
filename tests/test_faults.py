"""A seeded slice of `evals.faults`, and the faults that once needed a repair by hand."""

import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from indexer.db import index as index_module
from indexer.db.parallel import map_files
from memkit import Wiki
from memkit.git.locks import STARTED_BY
from memkit.importing.pages import SessionPages
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.removal.forgetting import Target, forget
from memkit.store.change import writing
from memkit.store.records import Imported
from memkit.workspace.workspace import Workspace
from tests.kit.faults import interruptions, sites, trials
from tests.kit.support import claude_log, git

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses signals and process groups")

SECRET = "DB_PASSWORD=hunter22xyz\n"


@pytest.fixture
def workspace(home):
    return Workspace(home / "memkit")


def write(workspace, path):
    with writing(workspace, f"Write {path}") as change:
        change.create(path, "text\n")


def assert_all_committed(workspace):
    assert git(workspace.root, "status", "--porcelain", "--untracked-files=all") == ""
    git(workspace.root, "fsck", "--strict")


def killed_while_writing(workspace, then=""):
    """The id of a process that died holding the wiki's lock, after it ran `then`."""
    script = f"""
import os, pathlib
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace
with writing(Workspace(pathlib.Path({str(workspace.root)!r})), "Killed") as change:
    {then}
    os.kill(os.getpid(), 9)
"""
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        assert process.wait() == -signal.SIGKILL
    return process.pid


@pytest.mark.parametrize(("job", "faults"), [("import", ("kill", "limit_file_size")), ("compact", ("kill",))])
def test_an_interrupted_command_loses_nothing_and_can_be_run_again(tmp_path, job, faults):
    with sites.model() as address:
        trial = trials.Trial(job, tmp_path, address)
        for fault in faults:
            getattr(interruptions, fault)(trial, random.Random(job), print)


def test_a_kill_during_the_first_git_init_is_begun_again(workspace):
    (workspace.root / ".git" / "refs" / "heads").mkdir(parents=True)
    (workspace.root / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    write(workspace, "a.md")
    assert_all_committed(workspace)
    assert git(workspace.root, "config", "core.autocrlf") == "false"


def test_the_next_writer_waits_for_a_killed_ones_git_and_tidies_up(workspace):
    write(workspace, "a.md")
    killed = killed_while_writing(workspace, "change.journal.add('notes/b.md', b'')")
    leftovers = [f"notes/.{killed}-00.memkit-tmp", ".git/objects/pack/.tmp-1-pack-0.pack"]
    for leftover in leftovers:
        (workspace.root / leftover).parent.mkdir(exist_ok=True)
        (workspace.root / leftover).write_text("half")
    slow = ["git", "-c", "alias.slow=!sleep 1; touch .git/finished", "slow"]
    with subprocess.Popen(slow, cwd=workspace.root, env=os.environ | {STARTED_BY: str(killed)}):
        write(workspace, "c.md")
        assert (workspace.root / ".git" / "finished").exists()
    assert not any((workspace.root / leftover).exists() for leftover in leftovers)
    assert_all_committed(workspace)


def test_a_stale_lock_is_cleared_while_an_editor_keeps_a_git_running(workspace):
    write(workspace, "a.md")
    (workspace.root / ".git" / "index.lock").touch()
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=workspace.root, stdin=subprocess.PIPE):
        write(workspace, "b.md")
    assert_all_committed(workspace)


def test_a_full_disk_is_named_although_git_only_says_that_it_failed(home, monkeypatch):
    told = []
    workspace = Workspace(home / "memkit", notify=told.append)
    write(workspace, "a.md")
    (workspace.root / ".git" / "index").write_bytes(b"")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    write(workspace, "b.md")
    assert "Saved, but not committed" in told[0] and "out of space" in told[0]


def test_a_withheld_secret_is_not_committed_by_the_next_writer(workspace):
    write(workspace, "a.md")
    (workspace.root / "a.md").write_text(SECRET)
    with writing(workspace, "Capture", defer=True) as change:
        change.edit("a.md", lambda text: text + "more\n")
    write(workspace, "b.md")
    assert "hunter22" not in git(workspace.root, "log", "-p")
    assert (workspace.root / "a.md").read_text() == SECRET + "more\n"


def test_forget_does_not_commit_a_secret_that_was_typed_on_the_page(workspace, home):
    import_logs(workspace, ImportRequest([claude_log(home / "logs", "s", ["Why so slow?", "The pool."])]))
    (hit,) = Wiki(workspace.root).search("pool", track=False)
    page = workspace.root / hit.path
    page.write_text(page.read_text().replace("slow?\n\n## Agent", f"slow?\n{SECRET}\n## Agent"))
    forget(workspace, Target(hit.ref))
    assert SECRET in page.read_text() and "The pool." not in page.read_text()
    assert "hunter22" not in git(workspace.root, "log", "-p")


def test_a_save_while_memkit_waits_for_the_disk_is_kept(workspace, monkeypatch):
    write(workspace, "a.md")
    page, saves = workspace.root / "a.md", ["mine\n"]
    monkeypatch.setattr(os, "fsync", lambda _: saves and page.write_text(saves.pop()))
    with writing(workspace, "Append") as change:
        change.edit("a.md", lambda text: text + "more\n")
    assert page.read_text() == "mine\nmore\n"


@pytest.mark.parametrize("step", [(SessionPages, "link"), (Imported, "save")])
def test_a_fork_is_linked_although_its_import_was_stopped(workspace, home, monkeypatch, step):
    origin = claude_log(home / "logs", "origin", ["Why so slow?", "The pool."])
    later = claude_log(home / "later", "origin", ["Why so slow?", "The pool.", "And now?"])
    fork = later.read_text().replace('"sessionId": "origin"', '"sessionId": "fork"')
    (origin.parent / "fork.jsonl").write_text(fork)

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(*step, stop)
        import_logs(workspace, ImportRequest([origin.parent]))
    import_logs(workspace, ImportRequest([origin.parent]))
    pages = [page.read_text() for page in (workspace.root / "sessions").rglob("2026*.md")]
    assert sorted(("session: fork" in page, "\nparent: " in page) for page in pages) == [(0, 0), (1, 1)]
    assert_all_committed(workspace)


def square_unless_in_a_worker(path, main):
    number = int(path)
    if number == 100 and os.getpid() != main:
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def test_the_work_of_a_worker_that_dies_is_still_done(monkeypatch):
    monkeypatch.setattr("indexer.db.parallel._start_method", lambda: "fork")
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    jobs = [(str(number), os.getpid()) for number in range(200)]
    assert list(map_files(square_unless_in_a_worker, "", jobs)) == [n * n for n in range(200)]


def test_one_changed_byte_in_the_index_is_noticed(workspace):
    if not index_module._checksumming_vfs():
        pytest.skip("this apsw comes without SQLite's checksum extension")
    workspace.root.mkdir()
    (workspace.root / "a.md").write_text("# Lighthouse\nIt is painted red.")
    workspace.refresh().close()
    file = Path(workspace.index.file)
    file.write_bytes(file.read_bytes().replace(b"Lighthouse", b"Nighthouse"))
    assert [hit.title for hit in Wiki(workspace.root).search("red", refresh=False)] == ["Lighthouse"]


def test_a_killed_import_does_not_leave_readers_thinking_that_it_runs(workspace):
    write(workspace, "a.md")
    workspace.refresh().set_meta("bulk", 1)
    write(workspace, "b.md")
    assert not workspace.refresh().meta("bulk")

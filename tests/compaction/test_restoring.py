import shutil

import pytest

from indexer.errors import MemkitError
from memkit.removal.forgetting import Target, forget
from memkit.store.change import Change
from memkit.store.versions import History
from tests.compaction.shop import POOL
from tests.kit.support import configure, git

RESUMED = [*POOL, "And the webhook retries?", "Webhook retries now back off exponentially. Jitter is on."]


def versions(shop, ref):
    workspace = shop.workspace
    workspace.refresh()
    history = History(workspace)
    return history.versions(history.find(ref))


@pytest.mark.parametrize("archive", ["kept", "deleted", "off"])
def test_restoring_gives_the_same_bytes(shop, archive):
    configure(f"[compact]\narchive = {str(archive != 'off').lower()}")
    assert len(shop.compact().passing) == 2
    assert bool(list(shop.root.rglob("*.original.md"))) == (archive != "off")
    if archive == "deleted":
        shutil.rmtree(shop.root / "archive")
    assert len(shop.restore().restored) == 2
    assert shop.file.read_bytes() == shop.original
    assert not list(shop.root.rglob("*.original.md"))
    assert not shop.plan().verdicts


def test_after_a_rename_and_an_edit_which_stays_in_history(shop):
    shop.compact("pool")
    shutil.rmtree(shop.root / "archive")
    moved = shop.file.rename(shop.root / "Pool.md")
    moved.write_bytes(moved.read_bytes() + b"\nMy remark.\n")
    shop.restore("Pool.md")
    assert moved.read_bytes() == shop.original
    found = versions(shop, shop.id)
    assert [version.path == "Pool.md" for version, _ in found] == [True, True, False, False]
    assert b"My remark." in found[1][1]


@pytest.mark.parametrize(("compacted", "committed"), [(True, True), (True, False), (False, True)])
def test_after_a_deletion(shop, compacted, committed):
    if compacted:
        shop.compact("pool")
    shop.file.unlink()
    if committed:
        git(shop.root, "commit", "-am", "Tidy")
    shop.restore(shop.id if committed else shop.file.stem)
    assert shop.file.read_bytes() == shop.original


def test_after_the_page_was_overwritten_header_and_all(shop):
    shop.compact("pool")
    shop.file.write_text("Oops.")
    shop.restore(shop.file.relative_to(shop.root).as_posix())
    assert shop.file.read_bytes() == shop.original
    assert versions(shop, shop.id)[1][1] == b"Oops."


def test_any_version_by_its_commit(shop):
    shop.compact("pool")
    compacted, commit = shop.file.read_bytes(), git(shop.root, "rev-parse", "HEAD")
    shop.restore("pool")
    with pytest.raises(MemkitError, match="not compacted"):
        shop.restore("pool")
    with pytest.raises(MemkitError, match="not a commit"):
        shop.restore("pool", to="--output=x")
    shop.restore("pool", to=commit)
    assert shop.file.read_bytes() == compacted
    assert (shop.root / f"archive/{shop.id}.original.md").read_bytes() == shop.original


def test_a_note_without_an_id_is_followed_through_a_rename(shop):
    shop.write("A.md", "First.")
    git(shop.root, "add", "A.md")
    git(shop.root, "commit", "-m", "Write")
    git(shop.root, "mv", "A.md", "B.md")
    git(shop.root, "commit", "-m", "Rename")
    shop.write("B.md", "Second.")
    shop.restore("B", to="HEAD~1")
    assert [data for _, data in versions(shop, "B")] == [b"First.", b"Second.", b"First.", b"First."]


@pytest.mark.parametrize("archive", ["true", "false"])
def test_a_resumed_session_keeps_its_new_turns(shop, archive):
    configure(f"[compact]\narchive = {archive}")
    shop.compact("pool")
    shop.add(pool=RESUMED)
    assert (POOL[1] in shop.text, RESUMED[-1] in shop.text) == (False, True)
    assert shop.compact("pool").passing
    assert shop.text.count("## Facts") == 1
    assert ("capped at 20" in shop.text, "exponentially" in shop.text, RESUMED[-2] in shop.text) == (
        True,
        True,
        False,
    )
    assert "already compacted" in shop.plan("pool").verdicts[0].reasons[0]
    shop.restore("pool")
    restored = shop.file.read_bytes()
    shutil.rmtree(shop.root, onerror=lambda *_: None)
    shutil.rmtree(shop.workspace.state)
    shop.add()
    assert restored == shop.file.read_bytes()


def test_what_was_forgotten_does_not_come_back(shop):
    shop.compact()
    images = shop.entry("images")
    (shop.root / images.path).unlink()
    shop.write("records/forgotten.txt", f"turn {shop.turns[3]}\npage {images.id}\n")
    with pytest.raises(MemkitError, match="forgotten"):
        shop.restore(images.id)
    shop.restore("pool")
    assert (POOL[3] in shop.text, POOL[5] in shop.text) == (False, True)


def stopped_at(monkeypatch, name, command):
    def stop(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(name, stop)
        command()


@pytest.mark.parametrize(
    "step", ["memkit.compaction.restoring._settle_original", "memkit.git.repository.Repository.commit_tree"]
)
def test_a_stopped_restore_is_finished_by_the_next(shop, monkeypatch, step):
    shop.compact()
    stopped_at(monkeypatch, step, shop.restore)
    shop.restore()
    assert shop.file.read_bytes() == shop.original
    assert not list(shop.root.rglob("*.original.md"))
    assert git(shop.root, "status", "--porcelain", "--", "sessions", "archive") == ""


def test_a_compaction_that_git_could_not_commit_is_committed_by_the_next(shop, memkit):
    (shop.root / ".git" / "rebase-merge").mkdir()
    shop.compact()
    (shop.root / ".git" / "rebase-merge").rmdir()
    memkit("compact", "--yes")
    assert "compacted:" in shop.text
    assert git(shop.root, "status", "--porcelain") == ""


@pytest.mark.parametrize("whole_project", [True, False])
def test_a_forget_that_was_stopped_before_the_originals_is_finished_by_the_next(
    shop, monkeypatch, whole_project
):
    shop.compact()
    target, replace = Target(project="shop") if whole_project else Target(shop.id), Change.replace

    def stop_at_the_archive(change, path, old, new):
        if path.startswith("archive/"):
            raise KeyboardInterrupt
        replace(change, path, old, new)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Change, "replace", stop_at_the_archive)
        forget(shop.workspace, target)
    forget(shop.workspace, target)
    assert not [page for page in shop.root.rglob("*.md") if b"zanzibar" in page.read_bytes()]

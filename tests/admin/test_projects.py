import pytest

from indexer.errors import MemkitError
from indexer.syntax.page import read_page
from memkit.admin.projects import list_projects, merge_projects
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.notes.evidence import Writer
from memkit.notes.remembering import remember
from memkit.notes.reviewing import notes_to_review
from tests.kit.rules import confirm
from tests.kit.support import claude_log, git


@pytest.fixture(autouse=True)
def two_projects(wiki, tmp_path):
    logs = [claude_log(tmp_path, name, ["Hello"], cwd=f"/work/{name}") for name in ("shop", "stray")]
    import_logs(wiki, ImportRequest(logs))


def test_a_merge_takes_pages_approvals_and_later_sessions(wiki, memkit, tmp_path):
    note = remember(wiki, "Use Postgres", project="stray", writer=Writer("codex"))
    confirm(wiki, [note.ref])
    assert memkit.json("project", "merge", "stray", "shop")["pages"] == 2
    assert not git(wiki.root, "status", "--porcelain")
    assert not (wiki.root / "projects/stray.md").exists()
    assert read_page(wiki.root, note.path).fields["up"] == "[[projects/shop|shop]]"
    import_logs(wiki, ImportRequest([claude_log(tmp_path, "later", ["Again"], cwd="/work/stray")]))
    (row,) = memkit.json("project")
    assert (row["name"], row["sessions"], row["notes"], row["merged"]) == ("shop", 3, 1, ["stray"])
    assert notes_to_review(wiki) == []
    for source, target in (("shop", "stray"), ("nothing", "shop"), ("shop", "!!")):
        with pytest.raises(MemkitError):
            merge_projects(wiki, source, target)


def test_a_project_page_that_a_person_wrote_on_is_kept(wiki):
    hub = wiki.root / "projects/stray.md"
    hub.write_text(hub.read_text() + "\nMy words.\n")
    assert merge_projects(wiki, "stray", "Blog").renamed
    assert hub.read_text().endswith("My words.\n")
    assert {project.name for project in list_projects(wiki)} == {"shop", "blog"}


def test_a_project_page_that_was_moved_is_retired_too(wiki):
    moved = wiki.root / "Stray things.md"
    (wiki.root / "projects/stray.md").rename(moved)
    moved.write_text(moved.read_text() + "\nMy words.\n")
    merge_projects(wiki, "stray", "blog")
    assert "My words." in moved.read_text() and "stray overview" not in moved.read_text()
    assert "![[overviews/blog/blog overview]]" in (wiki.root / "projects/blog.md").read_text()

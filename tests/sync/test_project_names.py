"""Two machines that name new projects by themselves."""

import pytest

from memkit.notes.remembering import remember
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.projects import Projects
from tests.kit.clones import converge
from tests.kit.support import claude_log, git


def work_on(clone, owner, **options):
    """Import a session in a new checkout of that owner's `api`, and return the checkout."""
    folder = clone.root.with_name(f"{clone.root.name}-code") / owner / "api"
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    git(folder, "remote", "add", "origin", f"git@example.com:{owner}/api.git")
    clone.take(
        claude_log(folder.parent, f"{clone.root.name}-{owner}", [f"About {owner}"], cwd=folder), **options
    )
    return str(folder)


def filed(clone):
    return {(page.title, page.project) for page in clone.sessions()}


def test_two_repositories_of_one_name_stay_apart(pair):
    one, two = pair
    work_on(one, "acme")
    folder = work_on(two, "globex")
    remember(two.workspace, "Never mock the ledger", note_type="feedback", why="It hid a bug", project="api")
    converge(one, two)
    assert filed(one) == {("About acme", "api"), ("About globex", "globex-api")}
    assert Projects(two.root).known_name(folder) == "globex-api"
    assert {"projects/api.md", "projects/globex-api.md"} <= one.files().keys()
    assert any("globex-api" in notice for notice in two.notices)
    workspace = two.workspace
    workspace.refresh()
    rules = [len(Viewer(workspace, Level.UNASKED, name).notes_in_force) for name in ("api", "globex-api")]
    assert rules == [0, 1]


def test_two_machines_that_met_two_repositories_in_another_order_agree(pair):
    for clone, owners in zip(pair, (["acme", "globex"], ["globex", "acme"]), strict=True):
        for owner in owners:
            work_on(clone, owner)
    converge(*pair)
    assert filed(pair[1]) == {("About acme", "api"), ("About globex", "globex-api")}
    assert Projects(pair[1].root).names == {"api", "globex-api"}


@pytest.mark.parametrize(("owner", "chosen"), [("acme", ""), ("globex", "billing")])
def test_one_repository_or_one_chosen_name_stays_one_project(pair, owner, chosen):
    work_on(pair[0], "acme", project=chosen)
    work_on(pair[1], owner, project=chosen)
    converge(*pair)
    assert {project for _, project in filed(pair[0])} == {chosen or "api"}

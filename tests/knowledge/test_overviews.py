"""Summaries and overviews: what they say, and that they follow every change to the pages."""

import re
import shutil
from pathlib import Path

import pytest

from indexer.db.catalog import of_session
from indexer.syntax.page import read_page
from memkit import Wiki
from memkit.admin.lint import lint
from memkit.admin.tidying import plan_tidying, predates_overviews, tidy
from memkit.notes.remembering import remember
from memkit.notes.retracting import retract
from memkit.removal.forgetting import Target, forget
from memkit.removal.scrubbing import scrub
from tests.kit.clones import Clone, converge
from tests.kit.histories import ERROR, change, session_log
from tests.kit.support import claude_log, git

PROJECT, WORK, FILE = (
    "projects/shop.md",
    "projects/shop/work/SHOP-17.md",
    "projects/shop/files/pool.py (db).md",
)


def page_of(clone, session):
    (entry,) = of_session(clone.workspace.refresh(), session)
    return read_page(clone.root, entry.path)


def overviews(clone):
    paths = (path for path in clone.files() if path.startswith(("projects/", "Home.md")))
    return "".join(map(clone.read, paths))


def test_a_summary_quotes_and_links_its_turns(shop):
    page = page_of(shop, "walrus")
    lines = re.findall(r"- \*\*(.*):\*\* [“`](.*?)(?: …)?[”`] \[.*\]\(#\^(\w+)\)", page.derived.text)
    assert [label for label, *_ in lines] == ["Asked", "Outcome", "Left open", "Commit"]
    turns = {turn.id: turn.text for turn in page.turns}
    assert all(words in turns[turn] for _, words, turn in lines)


def test_a_brief_exchange_is_not_said_twice(shop, home):
    shop.take(claude_log(home / "logs", "brief", ["What is the cap?", "Twenty."]))
    assert page_of(shop, "brief").text.count("Twenty.") == 1
    shop.take(
        claude_log(home / "logs", "brief", ["What is the cap?", "Twenty.", "Raise it to forty now", "Forty."])
    )
    assert "**Outcome:** “Forty.”" in page_of(shop, "brief").text


def test_the_overviews_tie_the_sessions_together(shop):
    assert "[shop](<./projects/shop.md>) · 5 sessions" in shop.read("Home.md")
    project = shop.read(PROJECT)
    assert f"`{ERROR}` · 3 sessions" in project and "The otter workers exhaust" in project
    story = shop.read(WORK).partition("## Story")
    assert "the otter dashboard" in story[0] and "walrus" not in story[0]
    assert re.findall(r"Drain the (\w+)", story[2]) == ["walrus", "heron", "otter"]
    assert re.findall(r"Asked: “Checkout stalls on the (\w+)", shop.read(FILE)) == [
        "otter",
        "heron",
        "walrus",
    ]
    assert Path(page_of(shop, "planning").path).name in page_of(shop, "doing").derived.text
    assert list(lint(shop.workspace)) == []


def test_an_overview_is_never_a_hit(shop):
    assert {hit.type for hit in Wiki(shop.root).search("walrus queue", 20, track=False)} == {"session"}


def test_only_the_overviews_that_changed_are_written(shop, home):
    shop.take(session_log(home / "logs", "aside", change("lynx")[:1], day=9))
    changed = git(shop.root, "show", "--name-only", "--format=").splitlines()
    assert [path for path in changed if not path.startswith(("sessions/", "records/"))] == [
        "Home.md",
        PROJECT,
    ]


def test_two_clones_end_with_the_same_files_as_one(pair, logs, shop):
    one, two = pair
    for clone, names in ((one, ["walrus", "otter", "doing"]), (two, ["heron", "planning"])):
        for name in names:
            clone.take(logs[name])
    converge(one, two)
    pages = {path: data for path, data in one.files().items() if path.endswith(".md")}
    assert pages == {path: data for path, data in shop.files().items() if path.endswith(".md")}


@pytest.mark.parametrize("how", ["forget", "retract", "scrub", "delete", "ignore"])
def test_what_was_removed_is_in_no_overview(shop, how):
    page = page_of(shop, "heron")
    assert "heron" in overviews(shop)
    if how == "forget":
        forget(shop.workspace, Target(page.id))
    elif how == "retract":
        retract(shop.workspace, page.id, "It was another cause.")
    elif how == "scrub":
        scrub(shop.workspace, "heron", history=False)
    else:
        git(shop.root, "rm", "--cached", page.path)
        (shop.root / page.path).unlink() if how == "delete" else shop.write(".gitignore", "*heron*\n")
        remember(shop.workspace, "Deploys happen on Tuesdays", project="shop")
    assert "heron" not in overviews(shop) and "walrus" in overviews(shop)


def test_what_a_person_typed_stays(shop, home):
    for path in (PROJECT, WORK):
        shop.replace(path, "<!-- memkit:", "Mine, above.\n\n<!-- memkit:")
        shop.replace(path, "<!-- /memkit -->", "<!-- /memkit -->\n\nMine, below.")
    shop.replace(page_of(shop, "otter").path, "**Outcome:** “The", "**Outcome:** In my words. “The")
    shop.take(
        session_log(home / "logs", "otter", change("otter") + change("lynx"), branch="shop-17-queues", day=2)
    )
    for path in (PROJECT, WORK):
        assert re.search("(?s)Mine, above.*lynx.*Mine, below", shop.read(path))
    assert "In my words." in page_of(shop, "otter").derived.text


def test_a_vaults_own_home_is_untouched(home, logs):
    vault = Clone(home / "vault")
    vault.write("Home.md", "# My vault\n")
    vault.take(home / "logs")
    tidy(vault.workspace)
    assert vault.read("Home.md") == "# My vault\n" and "walrus" in vault.read(PROJECT)


def test_a_project_page_stays_small(home):
    for number in range(130):
        steps = [*change(f"word{number}"), ("Edit", {"file_path": f"/work/shop/m{number % 30}.py"})]
        session_log(
            home / "logs",
            f"s{number}",
            steps,
            branch=f"topic-{'ab'[number % 2]}{number // 4}x",
            day=number / 20,
        )
    clone = Clone(home / "memkit")
    clone.take(home / "logs")
    assert 50 < clone.read(PROJECT).count("](<") + clone.read(PROJECT).count("[[") <= 150
    assert 50 < sum(path.startswith("projects/") for path in clone.files()) <= 130


def test_tidy_brings_a_released_wiki_up_to_date_in_one_commit(home):
    old = Clone(shutil.copytree(Path(__file__).parents[1] / "format_1" / "wiki", home / "old"))
    remember(old.workspace, "Deploys happen on Tuesdays", project="")
    before = {page.id: [(t.id, t.text) for t in page.turns if t.id] for page in old.sessions()}
    assert predates_overviews(old.root)
    files, planned = old.files(), plan_tidying(old.workspace)
    assert planned and old.files() == files
    git(old.root, "add", "--all")
    git(old.root, "commit", "--allow-empty", "--message", "Before")
    assert {row.path for row in tidy(old.workspace)} & {row.path for row in planned}
    assert git(old.root, "log", "-2", "--format=%s").splitlines() == ["Tidy the wiki", "Before"]
    assert {page.id: [(t.id, t.text) for t in page.turns if t.id] for page in old.sessions()} == before
    assert plan_tidying(old.workspace) == [] and "Latest sessions" in old.read("Home.md")
    assert not predates_overviews(old.root)


def test_tidy_lists_files_from_the_projects_folder(shop):
    shop.replace(page_of(shop, "otter").path, "  - db/pool.py", "  - /work/shop/db/pool.py\n  - /etc/hosts")
    tidy(shop.workspace)
    assert page_of(shop, "otter").fields["files"] == ["db/pool.py", "/etc/hosts"]
    assert "otter" in shop.read(FILE)

"""Summaries and overviews: what they say, and that they follow every change to the pages."""

import re
import shutil
from pathlib import Path

import pytest

from indexer.db.catalog import of_session
from indexer.errors import NotFoundError
from indexer.syntax.page import read_page
from memkit import Wiki
from memkit.admin.lint import lint
from memkit.admin.tidying import plan_tidying, tidy
from memkit.format.scaffold import related_path
from memkit.notes.remembering import remember
from memkit.notes.retracting import retract
from memkit.overviews.updates import overview_for
from memkit.reading.viewer import Level, Viewer
from memkit.removal.forgetting import Target, forget
from memkit.removal.scrubbing import scrub
from memkit.store.change import writing
from tests.kit.clones import KEY, Clone, converge, in_git
from tests.kit.histories import ERROR, change, session_log
from tests.kit.support import Cli, claude_log, git

HOME, PROJECT = "overviews/Home overview.md", "overviews/shop/shop overview.md"
WORK = "overviews/shop/work/SHOP-17 overview.md"


def page_of(clone, session):
    (entry,) = of_session(clone.workspace.refresh(), session)
    return read_page(clone.root, entry.path)


def overviews(clone):
    return "".join(path + clone.read(path) for path in clone.files() if path.startswith("overviews/"))


def committed(clone, path):
    return git(clone.root, "show", f"HEAD:{path}")


def test_a_summary_quotes_and_links_its_turns(shop):
    page = page_of(shop, "walrus")
    lines = re.findall(r"- \*\*(.*):\*\* [“`](.*?)(?: …)?[”`] \[.*\]\(#\^(\w+)\)", page.derived.text)
    assert [label for label, *_ in lines] == ["Asked", "Last reply", "Left open", "Commit"]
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
    assert "[shop](<../projects/shop.md>) · 5 sessions" in shop.read(HOME)
    project = shop.read(PROJECT)
    assert f"`{ERROR}` · 3 sessions" in project and "The otter workers exhaust" in project
    assert re.findall(r"Commit: `Drain the (\w+)", shop.read(WORK)) == ["otter", "heron", "walrus"]
    assert "![[overviews/shop/shop overview]]" in shop.read("projects/shop.md")
    assert list(lint(shop.workspace)) == []


def test_an_overview_is_never_a_hit(shop):
    assert {hit.type for hit in Wiki(shop.root).search("walrus queue", 20, track=False)} == {"session"}


def test_a_session_changes_nothing_in_git_but_its_own_page_and_the_records(shop, home):
    untouched = (shop.root / WORK).stat().st_mtime_ns
    shop.take(session_log(home / "logs", "aside", change("lynx")[:1], day=9))
    changed = git(shop.root, "show", "--name-only", "--format=").splitlines()
    assert changed and all(path.startswith(("sessions/", "records/")) for path in changed)
    assert "lynx" in shop.read(HOME) and (shop.root / WORK).stat().st_mtime_ns == untouched
    assert git(shop.root, "status", "--porcelain") == "" == git(shop.root, "ls-files", "overviews")


def test_a_fresh_clone_gets_the_same_overviews_with_its_first_command(shop, home):
    git(home, "clone", "--quiet", str(shop.root), "copy")
    Cli(home / "copy")("search", "walrus", "--no-track")
    assert overviews(Clone(home / "copy")) == overviews(shop)
    assert git(home / "copy", "status", "--porcelain") == ""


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


@pytest.mark.parametrize("has_copy", [True, False])
def test_what_a_person_typed_on_an_overview_moves_to_the_projects_page(shop, home, has_copy):
    shop.replace(PROJECT, "<!-- memkit:", "Mine, above.\n\n<!-- memkit:")
    shop.replace(PROJECT, "about: project", "about: project\nowner: Finance")
    shop.replace(WORK, "<!-- /memkit -->", "- [ ] Mine, inside.\n<!-- /memkit -->\n\nMine, below.")
    shop.replace(WORK, "· claude-code\n", "· claude-code ask the otter people\n")
    if not has_copy:
        shutil.rmtree(shop.workspace.state / "overviews")
    remember(shop.workspace, "Deploys happen on Tuesdays", project="shop")
    kept = committed(shop, "projects/shop.md")
    for words in (
        "Mine, above.",
        "owner: Finance",
        "- [ ] Mine, inside.\n",
        "Mine, below.",
        "- ask the otter people",
    ):
        assert words in kept and words not in overviews(shop)
    assert "Commit:" not in kept and "type: overview" not in kept


def test_a_formatter_and_a_renamed_page_type_nothing(shop):
    before = shop.read("projects/shop.md")
    shop.write(
        PROJECT,
        shop.read(PROJECT).replace("\n- ", "\n* ").replace("sessions/", "logs/").replace("\n", "\r\n"),
    )
    remember(shop.workspace, "Deploys happen on Tuesdays", project="shop")
    assert shop.read("projects/shop.md") == before and "Tuesdays" in shop.read(PROJECT)


def test_forget_keeps_what_was_typed_and_a_typed_secret_stays_out_of_git(shop):
    shop.replace(WORK, "<!-- /memkit -->", "Ask finance first.\n<!-- /memkit -->")
    forget(shop.workspace, Target(page_of(shop, "heron").id))
    assert "Ask finance first." in committed(shop, "projects/shop.md")
    shop.replace(HOME, "<!-- /memkit -->", f"{KEY}\n<!-- /memkit -->")
    remember(shop.workspace, "Deploys happen on Tuesdays", project="")
    assert KEY in shop.read("Home.md") and not in_git(shop.root, KEY)


def test_a_persons_page_among_the_overviews_is_theirs_and_a_moved_overview_leaves_git(shop):
    shop.write("overviews/Quarter plan.md", "Ship the refunds.\n")
    (shop.root / PROJECT).rename(shop.root / "Shop at a glance.md")
    shop.replace("projects/shop.md", "overviews/shop/shop overview", "Shop at a glance")
    with writing(shop.workspace, "Save") as saving:
        saving.commit_everything()
    assert git(shop.root, "ls-files", "overviews") == "overviews/Quarter plan.md"
    assert "![[overviews/shop/shop overview]]" in committed(shop, "Shop at a glance.md")
    assert "walrus" in shop.read(PROJECT) and not in_git(shop.root, "memkit:overview")


def test_a_moved_project_page_is_linked_and_not_made_again(shop, home):
    (shop.root / "projects/shop.md").rename(shop.root / "Web shop.md")
    shop.take(session_log(home / "logs", "aside", change("lynx"), day=9))
    assert not (shop.root / "projects/shop.md").exists() and "Web shop.md" in shop.read(HOME)
    assert page_of(shop, "aside").fields["up"] == "[[Web shop|shop]]"


def test_an_edited_summary_stays(shop, home):
    shop.replace(page_of(shop, "otter").path, "**Asked:**", "**Asked:** In my words.")
    steps = change("otter") + change("lynx")
    shop.take(session_log(home / "logs", "otter", steps, branch="shop-17-queues", day=2))
    assert "In my words." in page_of(shop, "otter").derived.text


def test_a_vaults_own_home_is_untouched(home, logs):
    vault = Clone(home / "vault")
    vault.write("Home.md", "# My vault\n")
    vault.take(home / "logs")
    tidy(vault.workspace)
    assert vault.read("Home.md") == "# My vault\n" and "walrus" in vault.read(PROJECT)


def test_a_projects_overview_stays_small_and_says_what_it_leaves_out(home):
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
    assert clone.read(PROJECT).count("](<") < 60 and "And 120 more." in clone.read(PROJECT)
    pieces = sum("/work/" in path for path in clone.files())
    assert pieces > 50 and f"And {pieces - 8} more." in clone.read(PROJECT)


def test_tidy_brings_a_released_wiki_up_to_date_in_one_commit(home):
    old = Clone(shutil.copytree(Path(__file__).parents[1] / "format_1" / "wiki", home / "old"))
    remember(old.workspace, "Deploys happen on Tuesdays", project="")
    before = {page.id: [(t.id, t.text) for t in page.turns if t.id] for page in old.sessions()}
    files, planned = old.files(), plan_tidying(old.workspace)
    assert planned and old.files() == files
    git(old.root, "add", "--all")
    git(old.root, "commit", "--allow-empty", "--message", "Before")
    assert {row.path for row in tidy(old.workspace)} & {row.path for row in planned}
    assert git(old.root, "log", "-2", "--format=%s").splitlines() == ["Tidy the wiki", "Before"]
    assert {page.id: [(t.id, t.text) for t in page.turns if t.id] for page in old.sessions()} == before
    assert plan_tidying(old.workspace) == []


def test_tidy_lists_files_from_the_projects_folder(shop):
    shop.replace(page_of(shop, "otter").path, "  - db/pool.py", "  - /work/shop/db/pool.py\n  - /etc/hosts")
    tidy(shop.workspace)
    assert page_of(shop, "otter").fields["files"] == ["db/pool.py", "/etc/hosts"]


def test_work_is_in_progress_while_its_branch_is_open_in_the_repository(home):
    code = home / "shop"
    code.mkdir()
    git(code, "init", "--quiet", "--initial-branch=main")
    git(code, "commit", "--allow-empty", "--message", "Start")
    for day, name in enumerate(["old-open", "merged", "deleted"]):
        git(code, "switch", "--quiet", "--create", name, "main")
        git(code, "commit", "--allow-empty", "--message", name)
        session_log(home / "logs", name, change(f"word{day}"), branch=name, day=30 * day, cwd=code)
    git(code, "switch", "--quiet", "main")
    git(code, "merge", "--quiet", "merged")
    git(code, "branch", "-D", "deleted")
    clone = Clone(home / "memkit")
    clone.take(home / "logs")
    section = clone.read(PROJECT).partition("## In progress")[2].partition("##")[0]
    assert re.findall(r"(?m)^- (\S+)", section) == ["old-open"]
    git(code, "merge", "--quiet", "--no-edit", "old-open")
    clone.take(home / "logs")
    assert "In progress" not in clone.read(PROJECT)


def write_topic(clone, name, *facts):
    """Write a topic page by hand. Each fact is its text, its session and its file."""
    lines = [
        f"- {text} [2026-03-0{number}](<x.md#^abcdefgh>) "
        f"<!-- session: {page_of(clone, session).id}; files: {file} --> "
        f"^{name.lower()[:6]:x<6}{number}"
        for number, (text, session, file) in enumerate(facts, 1)
    ]
    header = f"---\ntype: topic\nid: {name.lower()}\nproject: shop\n---\n"
    clone.write(f"topics/shop/{name}.md", f"{header}\n# {name}\n\n## Decided\n\n" + "\n".join(lines) + "\n")


def test_the_overview_leads_with_topics_and_those_that_share_a_file_or_a_session_are_related(shop):
    write_topic(
        shop,
        "Pool",
        ("The cap is 20.", "walrus", "pool.py"),
        ("Payment holds no connection.", "heron", "pay.py"),
    )
    write_topic(shop, "Payments", ("The provider is slow.", "otter", "pay.py"))
    write_topic(shop, "Fonts", ("The font is Garamond.", "doing", "print.css"))
    remember(shop.workspace, "Deploys happen on Tuesdays", project="shop")
    assert re.search(
        r"-->\s+## Topics\s+- \[Pool\].* · 2 facts · 2026-03-02\n  - Payment holds", shop.read(PROJECT)
    )
    assert "[Payments]" in shop.read(related_path("pool")) and "[Fonts]" not in shop.read(
        related_path("pool")
    )
    retract(shop.workspace, page_of(shop, "heron").id, "It was another cause.")
    assert "[Payments]" not in shop.read(related_path("pool")) and "Payment holds" not in overviews(shop)


def test_an_agent_gets_its_own_projects_overview_with_refs(shop):
    remember(shop.workspace, "Deploys happen on Tuesdays", project="blog")
    workspace = shop.workspace
    workspace.refresh()
    viewer = Viewer(workspace, Level.ASKING, "shop")
    text = overview_for(viewer, "shop")
    assert f"Drain the otter queue [{page_of(shop, 'otter').id}]" in text and "](<" not in text
    with pytest.raises(NotFoundError):
        overview_for(viewer, "blog")


def test_a_script_s_run_is_counted_but_not_listed(shop):
    page = page_of(shop, "doing")
    assert page.title in shop.read(HOME)
    with writing(shop.workspace, "Mark") as edit:
        edit.edit(page.path, lambda text: text.replace("\nagent:", "\nunattended: true\nagent:", 1))
    for path in (HOME, PROJECT):
        latest = shop.read(path).partition("## Latest sessions")[2].partition("\n## ")[0]
        assert page.path.rpartition("/")[2] not in latest and "And 1 more." in latest


def test_an_opened_overview_counts_work_older_than_the_recent_sessions(shop, monkeypatch):
    monkeypatch.setattr("memkit.overviews.project._RECENT_SESSIONS", 1)
    monkeypatch.setattr("memkit.overviews.project._PIECES", 1)
    shop.workspace.refresh()
    text = overview_for(Viewer(shop.workspace, Level.ASKING, "shop"), "shop")
    assert "And 1 more. Each has a page" in text


@pytest.mark.parametrize("first_capture", [10, 260])
@pytest.mark.parametrize("room", [None, 1000])
def test_a_header_lists_every_changed_file_or_says_that_there_are_more(
    home, monkeypatch, first_capture, room
):
    if room:
        monkeypatch.setattr("memkit.importing.appending._ROOM_FOR_FILES", room)
    files = [f"src/part{number}.py" for number in range(260)]
    edits = [("Edit", {"file_path": f"/work/shop/{file}"}) for file in files]
    clone = Clone(home / "memkit")
    for count in (first_capture, len(files)):
        session_log(home / "logs", "sweep", [("user", "Rename the logger everywhere"), *edits[:count]])
        clone.take(home / "logs")
    fields = page_of(clone, "sweep").fields
    assert fields["files"] == (files[:50] if room else files)
    assert fields.get("more-files") == ("true" if room else None)


def test_an_opened_project_page_adds_only_what_a_person_wrote(shop):
    hub = shop.root / "projects/shop.md"
    hub.write_text(hub.read_text() + "\n> Ask before a deploy.\n")
    text = Cli(shop.root)("show", "shop").stdout.strip()
    assert text.endswith("\n> Ask before a deploy.") and "bases" not in text and "![[" not in text

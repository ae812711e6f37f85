"""What an import leaves out: all that was said with memory off, and a shared wiki's outsiders."""

import json
import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.machine import pauses
from memkit.workspace.workspace import Workspace
from tests.kit import events as e
from tests.kit.clones import Clone, in_git
from tests.kit.support import claude_log, configure, git


def log_now(folder, session, texts, seconds=-5):
    start = datetime.now(UTC).replace(tzinfo=None) + timedelta(seconds=seconds)
    return claude_log(folder, session, texts, start=start.isoformat())


def taken(workspace, *paths, **options):
    import_logs(workspace, ImportRequest(paths, **options))
    return "".join(page.read_text() for page in workspace.root.rglob("*.md"))


def test_a_session_under_memkit_off_stays_out_until_it_is_resumed_with_memory_on(home, wiki, monkeypatch):
    logs = home / ".claude/projects/-work-shop"
    log = log_now(logs, "quiet", ["my salary", "a minute later"])
    with log.open("a") as stream:
        print(json.dumps({"type": "ai-title", "aiTitle": "Salary talk", "sessionId": "quiet"}), file=stream)
    log_now(logs, "other", ["the pool"])
    monkeypatch.setenv("MEMKIT_OFF", "1")
    assert e.run_hook(e.start(session="quiet")) == {}
    monkeypatch.delenv("MEMKIT_OFF")
    text = taken(wiki, again=True)
    assert "the pool" in text and "salary" not in text.lower() and "minute" not in text
    e.run_hook(e.start(session="quiet", source="resume"))
    text = taken(wiki, again=True)
    assert "a minute later" in text and "salary" not in text.lower()
    assert "my salary" in taken(wiki, log, again=True)


def test_a_log_without_times_stays_out_once_a_hook_saw_it_in_a_pause(home, wiki):
    log = claude_log(home / "logs", "untimed", ["my salary", "noted"])
    rows = [json.loads(line) | {"timestamp": None} for line in log.read_text().splitlines()]
    pauses.pause()
    pauses.note_off("untimed", str(log))
    pauses.resume()
    log.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert "salary" not in taken(wiki, log)


@pytest.mark.parametrize("switch", ["pause", "variable"])
def test_a_memory_file_written_while_off_stays_out(home, wiki, monkeypatch, switch):
    log = claude_log(home / ".claude/projects/-work-shop", "one", ["the pool"])
    (log.parent / "memory").mkdir()
    pauses.pause() if switch == "pause" else monkeypatch.setenv("MEMKIT_OFF", "1")
    pauses.note_off("two", str(log))
    for name, moment in (("salary", time.time()), ("earlier", time.time() - 60)):
        file = log.parent / "memory" / f"{name}.md"
        file.write_text(f"---\nname: {name}\ntype: project\n---\nAbout the {name} matter.\n")
        os.utime(file, (moment, moment))
    pauses.note_off("two", str(log))
    pauses.resume() if switch == "pause" else monkeypatch.delenv("MEMKIT_OFF")
    text = taken(wiki)
    assert "earlier matter" in text and "salary" not in text


@pytest.mark.parametrize("joining", ["init", "clone"])
def test_a_joined_wiki_takes_its_own_projects_until_more_are_named(home, remote, joining):
    first = Clone(home / "first", remote)
    first.take(claude_log(home / "theirs", "a", ["the pool"]))
    first.sync()
    if joining == "clone":
        git(home, "clone", "--quiet", "--branch", "main", remote, "mine")
    mine = Clone(home / "mine", remote if joining == "init" else None)
    logs = home / ".claude/projects/all"
    for project in ("shop", "hunt", "garden", "attic"):
        log = claude_log(logs, project, [f"about {project}x"], cwd=f"/work/{project}")
    text = taken(mine.workspace, log, defer=True) + taken(mine.workspace, logs) + taken(mine.workspace)
    assert "shopx" in text and not in_git(mine.root, "hunt") and "atticx" not in text
    assert "garden, hunt stay in the agents' logs" in " ".join(mine.notices)
    assert "gardenx" in taken(mine.workspace, project="garden")
    claude_log(logs, "later", ["more roses"], cwd="/work/garden")
    configure(f'[[bind]]\nwiki = "{mine.root.as_posix()}"\nprojects = ["attic", "garden"]')
    text = taken(mine.workspace)
    assert "more roses" in text and "atticx" in text and "huntx" not in text


@pytest.mark.parametrize("place", ["memory", "."])
def test_a_wiki_in_a_code_repository_takes_that_project_only(home, place):
    git(home, "init", "--quiet", "shop")
    (home / "shop/app.py").write_text("SIZE = 5\n")
    git(home / "shop", "add", "app.py")
    claude_log(home / "logs", "a", ["the pool"], cwd=home / "shop/src")
    claude_log(home / "logs", "b", ["my salary"], cwd="/work/payroll")
    assert "the pool" in taken(Workspace(home / "shop" / place), home / "logs")
    assert not in_git(home / "shop", "payroll")


def test_the_only_project_to_import_may_be_named_as_its_folder_is(home, wiki):
    for name in ("My Shop", "other"):
        claude_log(home / ".claude/projects" / name, name, ["Add refunds"], cwd=home / name)
    report = import_logs(wiki, ImportRequest(project="My Shop"))
    assert (report.new, report.left_out) == (1, {"in another project": 1})
